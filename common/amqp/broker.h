/*
 * The interface to RabbitMQ: a publisher, a subscription and an inspector. Each object has a connection of
 * its own and belongs to one thread. An outage is an ERROR_TRANSIENT; a wrong URL, password, virtual host,
 * permission or certificate is an ERROR_CONFIG. No error shows a password. Publishers and subscriptions
 * connect when they first need to, declare a queue and its ".error" queue if these are absent, and otherwise
 * use them as they are.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/wait.h"

/* The objects below borrow the settings, which must outlive them. */
struct broker_settings {
    char **urls; /* amqp:// or amqps://; the nodes of one cluster, tried in turn */
    size_t url_count;
    char *ca_file;    /* the authorities to trust; NULL: the system's */
    char *cert_file;  /* the client's certificate; NULL: none */
    char *key_file;   /* its key; NULL: the key is in cert_file */
    char *queue_type; /* "quorum" or "classic", for the queues that feedd creates */
    int64_t heartbeat_ms;
};

/* Checks the settings without connecting. */
MUST_CHECK bool broker_settings_check(const struct broker_settings *settings, struct error *err);

#define ERROR_QUEUE_SUFFIX ".error"

/* Sends persistent messages to one queue, and keeps each until the broker has confirmed it. */
struct publisher;

struct message {
    struct text body;
    const char *id;           /* at most 255 bytes; may be NULL */
    const char *content_type; /* may be NULL */
    const char *reason;       /* if set, it goes to the queue's ".error" queue with this as x-feedd-error */
};

/*
 * A publisher rides out outages, alarms, nacks and returns by itself, sending again what was not confirmed.
 * It fails once the broker has confirmed nothing for `give_up_ms` (0: never), and then stays failed.
 */
struct publisher *publisher_new(const struct broker_settings *settings, const char *queue, int64_t give_up_ms,
                                struct waiter waiter);

/*
 * Makes the publisher fail during an alarm, for a caller that cannot wait. It checks for an alarm when it
 * connects, before it sends a message that the broker would accept later, unknown to the caller.
 */
void publisher_fail_on_alarm(struct publisher *publisher);

/* The message is not safe until publisher_await_confirms succeeds. The caller may free it after this call. */
MUST_CHECK bool publisher_send(struct publisher *publisher, const struct message *message, struct error *err);
MUST_CHECK bool publisher_await_confirms(struct publisher *publisher, struct error *err);
void publisher_free(struct publisher *publisher);
DEFINE_CLEANUP(struct publisher *, publisher_free)

/* Receives the messages of several queues, which take turns. */
struct subscription;

struct delivery {
    size_t queue; /* its place in the subscription's list */
    struct buffer body;
    bool redelivered;
    uint64_t tag;               /* the broker's number for it, valid on one connection only */
    uint64_t connection_number; /* which connection that is */
};

struct subscription *subscription_new(const struct broker_settings *settings, const char *const *queues,
                                      size_t count, unsigned prefetch, struct waiter waiter);

/* Gives one queue another prefetch than the rest. Call it before anything else. */
void subscription_set_prefetch(struct subscription *subscription, size_t queue, unsigned prefetch);

/*
 * Waits up to `timeout_ms` for a message, and reuses `delivery->body` for it: the old body is gone even if
 * nothing is received. After a failure, the next call connects and subscribes again.
 */
MUST_CHECK bool subscription_next(struct subscription *subscription, int64_t timeout_ms,
                                  struct delivery *delivery, bool *received, struct error *err);

/* Does nothing the second time, or if the delivery's connection is gone: the message then comes again. */
void subscription_ack(struct subscription *subscription, struct delivery *delivery);

/*
 * Acknowledges many deliveries in few frames. Every other delivery that was handed out must have been
 * acknowledged already, except the one with `open_tag` (UINT64_MAX if there is none).
 */
void subscription_ack_all(struct subscription *subscription, uint64_t connection_number, const uint64_t *tags,
                          size_t count, uint64_t open_tag);

/*
 * Keeps the connection alive during other work. Cheap to call often; the next subscription_next reports a
 * failure.
 */
void subscription_keep_alive(struct subscription *subscription);

/* Counts the messages of a queue that wait in the broker or in this subscription's prefetch. */
MUST_CHECK bool subscription_backlog(struct subscription *subscription, size_t queue, uint64_t *count,
                                     struct error *err);

/*
 * Stops a queue's deliveries until the next subscription_next or subscription_backlog. Prefetched messages
 * stay.
 */
void subscription_pause(struct subscription *subscription, size_t queue);

/* How many of a queue's messages have been read and are not yet handed out. */
size_t subscription_prefetched(const struct subscription *subscription, size_t queue);

/*
 * Copies the oldest prefetched message whose first bytes `wanted` accepts, if there is one. The message stays
 * prefetched until it is acknowledged.
 */
bool subscription_peek(struct subscription *subscription, bool (*wanted)(struct text start),
                       struct delivery *copy);

/* Disconnects, which gives every unacknowledged message back. */
void subscription_release(struct subscription *subscription);

/* Whether the deliveries of that connection can still be acknowledged. */
bool subscription_is_current(const struct subscription *subscription, uint64_t connection_number);
void subscription_free(struct subscription *subscription);
DEFINE_CLEANUP(struct subscription *, subscription_free)

/*
 * Counts and browses the messages of queues. It never declares a queue, and does not retry after an outage.
 */
struct inspector;

struct queue_state {
    bool exists;
    uint64_t messages, consumers;
};

/* Connects at once. Returns NULL on failure. */
struct inspector *inspector_open(const struct broker_settings *settings, struct error *err);

/* Describes the server, as in "RabbitMQ 3.10.8 at host:port". */
const char *inspector_server(const struct inspector *inspector);
MUST_CHECK bool inspector_queue(struct inspector *inspector, const char *queue, struct queue_state *state,
                                struct error *err);

/* Does inspector_queue for a queue and for its ".error" queue. */
MUST_CHECK bool inspector_pair(struct inspector *inspector, const char *queue, struct queue_state *state,
                               struct queue_state *errors, struct error *err);

/* Shows each of the queue's messages, with its id and reason, to `visit`, which says whether to remove it. */
typedef bool message_visitor(void *context, const struct message *message, bool *discard, struct error *err);
MUST_CHECK bool inspector_browse(struct inspector *inspector, const char *queue, message_visitor *visit,
                                 void *context, struct error *err);

/* Removes the queue's messages whose id starts with `id_prefix`, and leaves the others. */
MUST_CHECK bool inspector_discard(struct inspector *inspector, const char *queue, const char *id_prefix,
                                  struct error *err);
void inspector_close(struct inspector *inspector);
DEFINE_CLEANUP(struct inspector *, inspector_close)

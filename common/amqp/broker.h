/*
 * All that feedd knows of RabbitMQ. Each object belongs to one thread, and connects when it first needs to.
 * An outage is an ERROR_TRANSIENT; a wrong URL, password, virtual host, permission or certificate is an
 * ERROR_CONFIG. A queue and its ".error" queue are declared if absent, and used as they are otherwise.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/wait.h"

/* Borrowed by the objects below, so it must outlive them. */
struct broker_settings {
    char **urls; /* amqp:// or amqps://; the nodes of one cluster, tried in turn */
    size_t url_count;
    char *ca_file;    /* NULL: the system's */
    char *queue_type; /* "quorum" or "classic", for the queues that feedd creates */
    int64_t heartbeat_ms;
};

/* Finds what is wrong without connecting. No message of this folder shows a password. */
MUST_CHECK bool broker_settings_check(const struct broker_settings *settings, struct error *err);

#define ERROR_QUEUE_SUFFIX ".error"

/* Publishing: persistent, mandatory, with a window of confirms. */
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

/* For a caller with other work to do. It then leaves no message behind that the alarm's end would publish. */
void publisher_fail_on_alarm(struct publisher *publisher);
MUST_CHECK bool publisher_send(struct publisher *publisher, const struct message *message, struct error *err);
MUST_CHECK bool publisher_await_confirms(struct publisher *publisher, struct error *err);
void publisher_free(struct publisher *publisher);
DEFINE_CLEANUP(struct publisher *, publisher_free)

/* Consuming: from several queues, in turn. */
struct subscription;

struct delivery {
    size_t queue; /* its place in the subscription's list */
    struct buffer body;
    bool redelivered;
    uint64_t tag, connection_number;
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

/* The same for many. All others that were taken must be acknowledged, but `held_tag` (or UINT64_MAX). */
void subscription_ack_all(struct subscription *subscription, uint64_t connection_number, const uint64_t *tags,
                          size_t count, uint64_t held_tag);

/* Keeps the connection alive during other work. Cheap to call often; a failure shows in the next `next`. */
void subscription_keep_alive(struct subscription *subscription);

/* The messages of a queue that wait in the broker or in this subscription's prefetch. */
MUST_CHECK bool subscription_backlog(struct subscription *subscription, size_t queue, uint64_t *count,
                                     struct error *err);

/* Stops a queue's deliveries until the next `next` or `backlog`, and gives none back. */
void subscription_pause(struct subscription *subscription, size_t queue);

/* How many of a queue's messages have been read and are not yet handed out. */
size_t subscription_prefetched(const struct subscription *subscription, size_t queue);

/* Copies the oldest of all those whose first bytes are `wanted`, if any. It stays until it is acknowledged.
 */
bool subscription_peek(struct subscription *subscription, bool (*wanted)(struct text start),
                       struct delivery *copy);

/* Disconnects, which gives every unacknowledged message back. */
void subscription_release(struct subscription *subscription);

/* Whether the deliveries of that connection can still be acknowledged. */
bool subscription_is_current(const struct subscription *subscription, uint64_t connection_number);
void subscription_free(struct subscription *subscription);
DEFINE_CLEANUP(struct subscription *, subscription_free)

/* Looking on, for feeddctl and consumers. Nothing here declares a queue, waits for an outage or tries again.
 */
struct inspector;

struct queue_state {
    bool exists;
    uint64_t messages, consumers;
};

/* Connects at once. */
struct inspector *inspector_open(const struct broker_settings *settings, struct error *err);

/* "RabbitMQ 3.10.8 at host:port" */
const char *inspector_server(const struct inspector *inspector);
MUST_CHECK bool inspector_queue(struct inspector *inspector, const char *queue, struct queue_state *state,
                                struct error *err);

/* A queue and its error queue. */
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

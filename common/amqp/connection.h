/*
 * Sends and receives AMQP frames on the one channel of a connection, and handles heartbeats, alarms and the
 * broker's refusals. Open it first (login.h). Every wait ticks the waiter, except where noted. After a
 * failure, close the connection, unless `link.in_order` shows that the broker has closed only the channel.
 */
#pragma once

#include "common/amqp/address.h"
#include "common/amqp/broker.h"
#include "common/amqp/protocol.h"

/* Even the last attempt before giving up gets this long, so that its error names the real cause. */
enum { SHORTEST_TIMEOUT_MS = 1000 };

/* The state of one TCP connection. It is zeroed when that closes. */
struct link {
    struct address address;
    amqp_connection_state_t state; /* NULL: not connected */
    int fd;
    size_t frame_size;
    int64_t room;     /* bytes that can be written without blocking; see connection_has_room */
    bool needs_flush; /* frames wait in the corked socket */
    int64_t heartbeat_ms;
    int64_t last_read_ms, last_write_ms, last_tick_ms;
    bool in_order; /* logged in, and nothing has happened that rules out a polite close */
    bool channel_open;
    int refusal;     /* the code with which the broker last closed the channel */
    char alarm[128]; /* why the broker has stopped reading, or "" */
    char server[384];
};

/* The owner sets the fields above the blank line and zeroes the rest. */
struct connection {
    const struct broker_settings *settings;
    struct waiter waiter;
    /* Gets the frames that arrive ahead of an awaited answer. NULL: they are dropped. */
    bool (*on_frame)(void *owner, const amqp_frame_t *frame, struct error *err);
    void *owner;
    int64_t give_up_at_ms; /* shortens every timeout; 0: never */

    size_t url_index; /* the address in use, or the one to try first */
    struct link link;
};

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->link.state != NULL;
}

/* Takes over the rabbitmq-c connection that has just logged in. */
void connection_adopt(struct connection *connection, amqp_connection_state_t state);

/* Whether the next connection_put_* call can write without waiting. */
bool connection_has_room(struct connection *connection);

/*
 * These write frames, which leave with the next flush or wait. If there is no room they wait for it, for a
 * few seconds at most and without ticking the waiter. A publisher must check for room first: an alarm lasts
 * longer.
 */
MUST_CHECK bool connection_put_method(struct connection *connection, amqp_method_number_t id, void *method,
                                      struct error *err);
MUST_CHECK bool connection_put_publish(struct connection *connection, amqp_basic_publish_t *publish,
                                       amqp_basic_properties_t *properties, size_t body_size,
                                       struct error *err);

/* Writes one frame from the start of `body`, and advances `body` past it. There must be room. */
MUST_CHECK bool connection_put_body(struct connection *connection, struct text *body, struct error *err);

/* Sends the frames that were written, and a heartbeat if one is due. It never waits. */
MUST_CHECK bool connection_flush(struct connection *connection, struct error *err);

/*
 * Gives the next frame that has arrived, valid until the next call, or one with a frame_type of 0. It fails
 * if the broker closes the channel or the connection, or has fallen silent.
 */
MUST_CHECK bool connection_poll(struct connection *connection, amqp_frame_t *frame, struct error *err);

/* Sleeps until a frame may have arrived or a full socket has room again, for one tick at most. */
MUST_CHECK bool connection_sleep(struct connection *connection, int64_t until_ms, struct error *err);

/* As connection_poll, but waits until `deadline_ms`. */
MUST_CHECK bool connection_receive(struct connection *connection, int64_t deadline_ms, amqp_frame_t *frame,
                                   struct error *err);

/* As connection_receive, but it is a failure if nothing comes in time. */
MUST_CHECK bool connection_expect_frame(struct connection *connection, amqp_frame_t *frame,
                                        struct error *err);

/* These give the decoded method, valid until the next poll, or NULL. */
MUST_CHECK void *connection_expect(struct connection *connection, amqp_method_number_t id, struct error *err);
MUST_CHECK void *connection_call(struct connection *connection, amqp_method_number_t id, void *request,
                                 struct error *err);

/* How long a broker may send nothing before it counts as lost. */
int64_t longest_silence_ms(int64_t heartbeat_ms);

/* Returns `usual_ms`, or less when the time to give up is near. */
int64_t connection_timeout(const struct connection *connection, int64_t usual_ms);

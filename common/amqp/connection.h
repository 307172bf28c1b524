/* AMQP frames on one channel of one connection: sending, receiving, heartbeats and the broker's refusals. */
#pragma once

#include "common/amqp/broker.h"
#include "common/amqp/protocol.h"
#include "common/amqp/transport.h"

enum {
    LARGEST_FRAME = 131072,
    /* Even the last attempt gets this long, so that its error names the real cause. */
    SHORTEST_TIMEOUT_MS = 1000,
};

/* What starts afresh with each connect. */
struct link {
    struct address address;
    struct transport transport;
    amqp_connection_state_t decoder; /* NULL: not connected */
    struct buffer input, output;
    size_t input_used, output_sent, frame_size;
    int64_t heartbeat_ms; /* 0 until agreed */
    int64_t last_read_ms, last_write_ms, last_tick_ms;
    bool in_order; /* logged in, and nothing has happened that rules out a polite close */
    bool channel_open;
    int refusal;     /* the code with which the broker last closed the channel */
    char alarm[128]; /* why the broker has stopped reading, or "" */
    char server[384];
};

/* The owner sets the first group and zeroes the rest. */
struct connection {
    const struct broker_settings *settings;
    struct waiter waiter;
    /* Gets the frames that arrive ahead of an awaited answer. NULL: they are dropped. */
    bool (*on_frame)(void *owner, const amqp_frame_t *frame, struct error *err);
    void *owner;
    int64_t give_up_at_ms; /* shortens every timeout; 0: never */

    size_t url_index;
    struct link link;
};

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->link.decoder != NULL;
}

static inline bool connection_has_output(const struct connection *connection)
{
    return connection->link.output.length > 0;
}

/* These only add to the output, which leaves with the next flush or wait. */
MUST_CHECK bool connection_put_method(struct connection *connection, amqp_method_number_t id, void *method,
                                      struct error *err);
MUST_CHECK bool connection_put_header(struct connection *connection, amqp_basic_properties_t *properties,
                                      size_t body_size, struct error *err);

/* Adds as much of `body` as fits one frame, and gives that length. */
size_t connection_put_body(struct connection *connection, struct text body);

/* Writes what the socket takes at once, and a heartbeat when one is due. */
MUST_CHECK bool connection_flush(struct connection *connection, struct error *err);

/*
 * Gives the next frame that has arrived, valid until the next call, or one with a frame_type of 0. It fails
 * if the broker closes the channel or the connection, or has fallen silent.
 */
MUST_CHECK bool connection_poll(struct connection *connection, amqp_frame_t *frame, struct error *err);

/* Sleeps until there may be something to poll or room to flush, for one tick at most. */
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

/* `usual_ms`, or less when the time to give up is near. */
int64_t connection_timeout(const struct connection *connection, int64_t usual_ms);

#include "common/amqp/connection.h"

#include "common/amqp/refusal.h"
#include "common/base/log.h"

#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    CHANNEL = 1,
    FRAME_OVERHEAD = 8, /* type, channel, length and end mark */
    /* What a write may take from the send buffer beyond its own bytes, for the kernel's bookkeeping. */
    WRITE_OVERHEAD = 1024,
    ROOM_TIMEOUT_MS = 10000,
    ANSWER_TIMEOUT_MS = 30000,
    /* With heartbeats of a second, a busy broker would otherwise pass for a dead one. */
    SILENCE_GRACE_MS = 2000,
};

static void switch_on(const struct link *link, int tcp_option)
{
    setsockopt(link->fd, IPPROTO_TCP, tcp_option, &(int){ 1 }, sizeof(int));
}

static bool is_ready(const struct link *link, short events)
{
    return poll(&(struct pollfd){ .fd = link->fd, .events = events }, 1, 0) > 0;
}

void connection_adopt(struct connection *connection, amqp_connection_state_t state)
{
    struct link *link = &connection->link;
    link->state = state;
    link->fd = amqp_get_sockfd(state);
    link->frame_size = (size_t)MAX(amqp_get_frame_max(state), AMQP_FRAME_MIN_SIZE);
    link->heartbeat_ms = amqp_get_heartbeat(state) * 1000L;
    link->last_read_ms = link->last_write_ms = clock_ms();
    /*
     * This turns rabbitmq-c's heartbeats off, in favour of connection_flush. It would send them only while
     * reading, which a busy consumer does not, and would block on one when an alarm has filled the socket.
     */
    link->in_order = amqp_tune_connection(state, CHANNEL, LARGEST_FRAME, 0) == AMQP_STATUS_OK;
    /*
     * rabbitmq-c writes each frame by itself. The cork gathers them into full packets until the next flush.
     */
    switch_on(link, TCP_CORK);
}

/*
 * A write in rabbitmq-c blocks until the socket has taken the whole frame, and reads nothing meanwhile. Under
 * an alarm it would thus never see the broker's notice, on whichever thread it ran. So frames are written
 * only when they fit. Linux reports a socket as writable while a third of its send buffer is free. Counting
 * on half of the free part leaves a margin for the kernel's bookkeeping, and for one method and header beyond
 * the count.
 */
bool connection_has_room(struct connection *connection)
{
    struct link *link = &connection->link;
    if (link->room <= 0 && is_ready(link, POLLOUT)) {
        uint32_t memory[SK_MEMINFO_VARS] = { 0 };
        getsockopt(link->fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof memory });
        link->room = MAX(((int64_t)memory[SK_MEMINFO_SNDBUF] - memory[SK_MEMINFO_WMEM_QUEUED]) / 2, 1);
    }
    return link->room > 0;
}

static bool broken(struct link *link)
{
    link->in_order = false;
    return false;
}

/* `size` is the most that the frame's payload can be. */
static bool write_frame(struct link *link, const amqp_frame_t *frame, size_t size, struct error *err)
{
    int status = amqp_send_frame(link->state, frame);
    if (status != AMQP_STATUS_OK)
        return refusal_explain_send(&link->address, status, err) || broken(link);
    link->room -= (int64_t)size + WRITE_OVERHEAD;
    link->needs_flush = true;
    link->last_write_ms = clock_ms();
    return true;
}

static bool no_answer(struct link *link, struct error *err)
{
    error_set(err, ERROR_TRANSIENT, "the broker at %s does not answer", link->address.name);
    return broken(link);
}

bool connection_put_method(struct connection *connection, amqp_method_number_t id, void *method,
                           struct error *err)
{
    enum { LARGEST_METHOD = 512 };
    struct link *link = &connection->link;
    /* The owner's waiter is left out because it may itself write to this connection. */
    if (!connection_has_room(connection) &&
        wait_for_fd(link->fd, POLLOUT, connection_timeout(connection, ROOM_TIMEOUT_MS), (struct waiter){ 0 },
                    err) != WAIT_READY)
        return no_answer(link, err);
    bool about_connection = id >> 16 == AMQP_CONNECTION_CLASS;
    amqp_frame_t frame = { AMQP_FRAME_METHOD, about_connection ? 0 : CHANNEL,
                           .payload.method = { id, method } };
    return write_frame(link, &frame, LARGEST_METHOD, err);
}

bool connection_put_publish(struct connection *connection, amqp_basic_publish_t *publish,
                            amqp_basic_properties_t *properties, size_t body_size, struct error *err)
{
    amqp_frame_t header = { AMQP_FRAME_HEADER, CHANNEL,
                            .payload.properties = { AMQP_BASIC_CLASS, body_size, .decoded = properties } };
    return connection_put_method(connection, AMQP_BASIC_PUBLISH_METHOD, publish, err) &&
           write_frame(&connection->link, &header, AMQP_FRAME_MIN_SIZE, err);
}

bool connection_put_body(struct connection *connection, struct text *body, struct error *err)
{
    struct link *link = &connection->link;
    size_t largest = MIN(MAX((size_t)link->room, AMQP_FRAME_MIN_SIZE), link->frame_size) - FRAME_OVERHEAD;
    size_t length = MIN(body->length, largest);
    amqp_frame_t frame = { AMQP_FRAME_BODY, CHANNEL,
                           .payload.body_fragment = { length, (void *)body->data } };
    *body = (struct text){ body->data + length, body->length - length };
    return write_frame(link, &frame, length, err);
}

bool connection_flush(struct connection *connection, struct error *err)
{
    struct link *link = &connection->link;
    if (clock_ms() - link->last_write_ms >= link->heartbeat_ms / 3 && connection_has_room(connection) &&
        !write_frame(link, &(amqp_frame_t){ .frame_type = AMQP_FRAME_HEARTBEAT }, 0, err))
        return false;
    /* Setting TCP_NODELAY sends what a corked socket has gathered; see tcp(7). */
    if (link->needs_flush)
        switch_on(link, TCP_NODELAY);
    link->needs_flush = false;
    return true;
}

int64_t longest_silence_ms(int64_t heartbeat_ms)
{
    return 2 * heartbeat_ms + SILENCE_GRACE_MS;
}

/* rabbitmq-c swallows heartbeats, so a readable socket is what shows that the broker is alive. */
static bool read_frame(struct link *link, amqp_frame_t *frame, struct error *err)
{
    frame->frame_type = 0;
    if (!amqp_data_in_buffer(link->state) && !amqp_frames_enqueued(link->state) && !is_ready(link, POLLIN))
        return clock_ms() - link->last_read_ms <= longest_silence_ms(link->heartbeat_ms) ||
               fail(err, ERROR_TRANSIENT,
                    "lost the connection to the broker at %s: its heartbeats have stopped",
                    link->address.name);
    link->last_read_ms = clock_ms();
    amqp_maybe_release_buffers(link->state);
    int status = amqp_simple_wait_frame_noblock(link->state, frame, &(struct timeval){ 0 });
    if (status == AMQP_STATUS_TIMEOUT)
        frame->frame_type = 0;
    return status == AMQP_STATUS_OK || status == AMQP_STATUS_TIMEOUT ||
           refusal_explain_loss(&link->address, status, err);
}

/* Confirms a close if the socket has room. A failure to do so matters less than the broker's reason. */
static void confirm_close(struct connection *connection, amqp_method_number_t id)
{
    struct error ignored;
    amqp_channel_close_ok_t no_arguments = { 0 };
    if (!connection_has_room(connection) || !connection_put_method(connection, id, &no_arguments, &ignored))
        broken(&connection->link);
}

static bool take_channel_close(struct connection *connection, const amqp_channel_close_t *close,
                               struct error *err)
{
    struct link *link = &connection->link;
    link->channel_open = false;
    link->refusal = close->reply_code;
    confirm_close(connection, AMQP_CHANNEL_CLOSE_OK_METHOD);
    refusal_explain(&link->address, close->reply_code, close->reply_text, err);
    return false;
}

static bool take_connection_close(struct connection *connection, const amqp_connection_close_t *close,
                                  struct error *err)
{
    confirm_close(connection, AMQP_CONNECTION_CLOSE_OK_METHOD);
    refusal_explain(&connection->link.address, close->reply_code, close->reply_text, err);
    return broken(&connection->link);
}

static void take_alarm(struct link *link, const amqp_connection_blocked_t *blocked)
{
    snprintf(link->alarm, sizeof link->alarm, "an alarm (%.*s)", BYTES_SHOWN(blocked->reason));
    log_warning("the broker at %s takes no messages because of %s; waiting until it has memory or disk space",
                link->address.name, link->alarm);
}

bool connection_poll(struct connection *connection, amqp_frame_t *frame, struct error *err)
{
    struct link *link = &connection->link;
    for (;;) {
        if (!read_frame(link, frame, err))
            return broken(link);
        switch (method_of(frame)) {
        case AMQP_CHANNEL_CLOSE_METHOD:
            return take_channel_close(connection, frame->payload.method.decoded, err);
        case AMQP_CONNECTION_CLOSE_METHOD:
            return take_connection_close(connection, frame->payload.method.decoded, err);
        case AMQP_CONNECTION_BLOCKED_METHOD:
            take_alarm(link, frame->payload.method.decoded);
            break;
        case AMQP_CONNECTION_UNBLOCKED_METHOD:
            link->alarm[0] = '\0';
            log_info("the broker at %s takes messages again", link->address.name);
            break;
        default:
            return true;
        }
    }
}

bool connection_sleep(struct connection *connection, int64_t until_ms, struct error *err)
{
    struct link *link = &connection->link;
    short events = POLLIN | (link->room > 0 ? 0 : POLLOUT);
    link->last_tick_ms = clock_ms();
    int64_t duration = MAX(MIN(until_ms - link->last_tick_ms, WAIT_TICK_MS), 0);
    enum wait_result result = wait_for_fd(link->fd, events, duration, connection->waiter, err);
    connection_has_room(connection); /* renews the count, or the next sleep would end at once too */
    return result != WAIT_ABORTED;
}

/* The waiter usually ticks in connection_sleep, which is never reached while frames keep arriving. */
static bool tick_if_due(struct connection *connection, struct error *err)
{
    if (clock_ms() - connection->link.last_tick_ms < WAIT_TICK_MS)
        return true;
    connection->link.last_tick_ms = clock_ms();
    return waiter_tick(connection->waiter, err);
}

bool connection_receive(struct connection *connection, int64_t deadline_ms, amqp_frame_t *frame,
                        struct error *err)
{
    for (;;) {
        /* Reading comes first: a broker that has hung up may have said why. */
        if (!tick_if_due(connection, err) || !connection_poll(connection, frame, err) ||
            !connection_flush(connection, err))
            return false;
        if (frame->frame_type || clock_ms() >= deadline_ms)
            return true;
        if (!connection_sleep(connection, deadline_ms, err))
            return false;
    }
}

int64_t connection_timeout(const struct connection *connection, int64_t usual_ms)
{
    if (!connection->give_up_at_ms)
        return usual_ms;
    return MIN(usual_ms, MAX(connection->give_up_at_ms - clock_ms(), SHORTEST_TIMEOUT_MS));
}

bool connection_expect_frame(struct connection *connection, amqp_frame_t *frame, struct error *err)
{
    int64_t deadline_ms = clock_ms() + connection_timeout(connection, ANSWER_TIMEOUT_MS);
    return connection_receive(connection, deadline_ms, frame, err) &&
           (frame->frame_type || no_answer(&connection->link, err));
}

void *connection_expect(struct connection *connection, amqp_method_number_t id, struct error *err)
{
    for (amqp_frame_t frame; connection_expect_frame(connection, &frame, err);) {
        if (method_of(&frame) == id)
            return frame.payload.method.decoded;
        if (connection->on_frame && !connection->on_frame(connection->owner, &frame, err))
            break;
    }
    return NULL;
}

void *connection_call(struct connection *connection, amqp_method_number_t id, void *request,
                      struct error *err)
{
    /* AMQP numbers each answer one above its request. */
    return connection_put_method(connection, id, request, err) ? connection_expect(connection, id + 1, err)
                                                               : NULL;
}

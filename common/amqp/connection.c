#include "common/amqp/connection.h"

#include "common/amqp/refusal.h"
#include "common/base/log.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    CHANNEL = 1,
    FRAME_HEAD = 7, /* type, channel and length */
    FRAME_OVERHEAD = FRAME_HEAD + 1,
    LOGIN_TIMEOUT_MS = 10000,
    ANSWER_TIMEOUT_MS = 30000,
    /* With heartbeats of a second, a busy broker would otherwise pass for a dead one. */
    SILENCE_GRACE_MS = 2000,
};

/* Room for a payload of any allowed size, which end_frame then adds to the output. */
static char *begin_frame(struct link *link)
{
    return buffer_room(&link->output, link->frame_size) + FRAME_HEAD;
}

static void end_frame(struct link *link, uint8_t type, uint16_t channel, size_t payload_length)
{
    buffer_add_byte(&link->output, type);
    buffer_add_u16(&link->output, channel);
    buffer_add_u32(&link->output, (uint32_t)payload_length);
    link->output.length += payload_length;
    buffer_add_byte(&link->output, AMQP_FRAME_END);
}

static amqp_bytes_t room_after(const struct link *link, char *payload, size_t used)
{
    return (amqp_bytes_t){ link->frame_size - FRAME_OVERHEAD - used, payload + used };
}

static bool too_long(const char *what, struct error *err)
{
    return fail(err, ERROR_CONFIG, "cannot encode %s for the broker; shorten any name of more than 255 bytes",
                what);
}

bool connection_put_method(struct connection *connection, amqp_method_number_t id, void *method,
                           struct error *err)
{
    struct link *link = &connection->link;
    char *payload = begin_frame(link);
    store_u32(payload, id);
    int length = amqp_encode_method(id, method, room_after(link, payload, sizeof id));
    if (length < 0)
        return too_long(amqp_method_name(id), err);
    bool about_connection = id >> 16 == AMQP_CONNECTION_CLASS;
    end_frame(link, AMQP_FRAME_METHOD, about_connection ? 0 : CHANNEL, sizeof id + (size_t)length);
    return true;
}

bool connection_put_header(struct connection *connection, amqp_basic_properties_t *properties,
                           size_t body_size, struct error *err)
{
    enum { WEIGHT_AT = 2, SIZE_AT = 4, PROPERTIES_AT = 12 };
    struct link *link = &connection->link;
    char *payload = begin_frame(link);
    store_u16(payload, AMQP_BASIC_CLASS);
    store_u16(payload + WEIGHT_AT, 0);
    store_u64(payload + SIZE_AT, body_size);
    int length =
        amqp_encode_properties(AMQP_BASIC_CLASS, properties, room_after(link, payload, PROPERTIES_AT));
    if (length < 0)
        return too_long("a message's properties", err);
    end_frame(link, AMQP_FRAME_HEADER, CHANNEL, PROPERTIES_AT + (size_t)length);
    return true;
}

size_t connection_put_body(struct connection *connection, struct text body)
{
    struct link *link = &connection->link;
    size_t length = MIN(body.length, link->frame_size - FRAME_OVERHEAD);
    memcpy(begin_frame(link), body.data, length);
    end_frame(link, AMQP_FRAME_BODY, CHANNEL, length);
    return length;
}

static bool broken(struct link *link)
{
    link->in_order = false;
    return false;
}

bool connection_flush(struct connection *connection, struct error *err)
{
    struct link *link = &connection->link;
    if (link->heartbeat_ms && !link->output.length &&
        clock_ms() - link->last_write_ms >= link->heartbeat_ms / 3)
        end_frame(link, AMQP_FRAME_HEARTBEAT, 0, 0);
    while (link->output_sent < link->output.length) {
        struct text rest = { link->output.data + link->output_sent, link->output.length - link->output_sent };
        size_t moved;
        if (!transport_write(&link->transport, rest, &moved, err))
            return broken(link);
        if (!moved)
            return true;
        link->output_sent += moved;
        link->last_write_ms = clock_ms();
    }
    link->output.length = link->output_sent = 0;
    return true;
}

static int64_t longest_silence_ms(int64_t heartbeat_ms)
{
    return 2 * heartbeat_ms + SILENCE_GRACE_MS;
}

static bool read_input(struct link *link, struct error *err)
{
    bool is_first = !link->transport.has_received;
    link->input.length = link->input_used = 0;
    char *room = buffer_room(&link->input, LARGEST_FRAME);
    if (!transport_read(&link->transport, room, LARGEST_FRAME, &link->input.length, err))
        return false;
    if (link->input.length)
        link->last_read_ms = clock_ms();
    if (link->input.length && is_first && room[0] != AMQP_FRAME_METHOD)
        return fail(
            err, ERROR_CONFIG,
            "the server at %s does not speak AMQP 0-9-1; check the port, and whether it needs amqps://",
            link->address.name);
    if (link->heartbeat_ms && clock_ms() - link->last_read_ms > longest_silence_ms(link->heartbeat_ms))
        return fail(err, ERROR_TRANSIENT,
                    "lost the connection to the broker at %s: its heartbeats have stopped",
                    link->address.name);
    return true;
}

static bool decode_frame(struct link *link, amqp_frame_t *frame, struct error *err)
{
    amqp_maybe_release_buffers(link->decoder);
    for (frame->frame_type = 0; !frame->frame_type;) {
        if (link->input_used == link->input.length && !read_input(link, err))
            return false;
        amqp_bytes_t rest = { link->input.length - link->input_used, link->input.data + link->input_used };
        if (!rest.len)
            return true;
        int used = amqp_handle_input(link->decoder, rest, frame);
        if (used < 0)
            return fail(err, ERROR_TRANSIENT, "cannot decode what the broker at %s sent: %s",
                        link->address.name, amqp_error_string2(used));
        link->input_used += (size_t)used;
    }
    return true;
}

static bool take_channel_close(struct connection *connection, const amqp_channel_close_t *close,
                               struct error *err)
{
    struct link *link = &connection->link;
    link->channel_open = false;
    link->refusal = close->reply_code;
    if (connection_put_method(connection, AMQP_CHANNEL_CLOSE_OK_METHOD, &(amqp_channel_close_ok_t){ 0 }, err))
        refusal_explain(&link->address, close->reply_code, close->reply_text, err);
    return false;
}

static bool take_connection_close(struct connection *connection, const amqp_connection_close_t *close,
                                  struct error *err)
{
    amqp_connection_close_ok_t farewell = { 0 };
    bool answered = connection_put_method(connection, AMQP_CONNECTION_CLOSE_OK_METHOD, &farewell, err) &&
                    connection_flush(connection, err);
    (void)answered; /* the broker's reason matters more */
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
        if (!decode_frame(link, frame, err))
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
            if (frame->frame_type != AMQP_FRAME_HEARTBEAT)
                return true;
        }
    }
}

bool connection_sleep(struct connection *connection, int64_t until_ms, struct error *err)
{
    struct link *link = &connection->link;
    short events = POLLIN | (connection_has_output(connection) ? POLLOUT : 0);
    link->last_tick_ms = clock_ms();
    int64_t duration = MAX(MIN(until_ms - link->last_tick_ms, WAIT_TICK_MS), 0);
    return wait_for_fd(link->transport.fd, events, duration, connection->waiter, err) != WAIT_ABORTED;
}

/* A stream of frames leaves no time to sleep, and so none to tick. */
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

static int64_t login_timeout(const struct broker_settings *settings)
{
    return MIN(LOGIN_TIMEOUT_MS, longest_silence_ms(settings->heartbeat_ms ?: LOGIN_TIMEOUT_MS));
}

bool connection_expect_frame(struct connection *connection, amqp_frame_t *frame, struct error *err)
{
    struct link *link = &connection->link;
    int64_t timeout = connection_timeout(connection, link->in_order ? ANSWER_TIMEOUT_MS
                                                                    : login_timeout(connection->settings));
    if (!connection_receive(connection, clock_ms() + timeout, frame, err))
        return false;
    if (frame->frame_type)
        return true;
    error_set(err, ERROR_TRANSIENT, "the broker at %s does not answer", link->address.name);
    return broken(link);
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

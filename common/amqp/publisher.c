#include "common/amqp/login.h"
#include "common/amqp/queue.h"
#include "common/amqp/window.h"

enum {
    /* A quorum queue without a majority neither confirms nor refuses; another node may do better. */
    STALL_MS = 60000,
};

enum goal { ROOM_FOR_MORE, ALL_CONFIRMED };

struct publisher {
    struct connection connection;
    char *queue, *error_queue;
    struct retry retry;
    struct error failure;
    bool fails_on_alarm;

    struct window window;
    uint64_t last_number;
    struct text body_to_send; /* the rest of the message that is on its way out */
    int64_t last_progress_ms;
};

static const char *queue_of(const struct publisher *publisher, const struct unconfirmed *message)
{
    return message->reason ? publisher->error_queue : publisher->queue;
}

static void restart_timers(struct publisher *publisher)
{
    int64_t now = publisher->last_progress_ms = clock_ms();
    publisher->retry.first_failure_ms = now;
    publisher->retry.delay_ms = 0;
    publisher->connection.give_up_at_ms = publisher->retry.limit_ms ? now + publisher->retry.limit_ms : 0;
}

static bool read_confirms(struct publisher *publisher, struct error *err)
{
    for (amqp_frame_t frame; connection_poll(&publisher->connection, &frame, err);) {
        if (!frame.frame_type)
            return true;
        if (method_of(&frame) == AMQP_BASIC_ACK_METHOD) {
            const amqp_basic_ack_t *ack = frame.payload.method.decoded;
            window_settle(&publisher->window, ack->delivery_tag, ack->multiple, true);
            restart_timers(publisher);
        } else if (method_of(&frame) == AMQP_BASIC_NACK_METHOD) {
            const amqp_basic_nack_t *nack = frame.payload.method.decoded;
            window_settle(&publisher->window, nack->delivery_tag, nack->multiple, false);
        } else if (method_of(&frame) == AMQP_BASIC_RETURN_METHOD) {
            /* The broker acks a returned message too. Failing here reconnects, so that ack is never read. */
            const amqp_basic_return_t *returned = frame.payload.method.decoded;
            return fail(err, ERROR_TRANSIENT, "the queue \"%.*s\" is gone from the broker at %s",
                        BYTES_SHOWN(returned->routing_key), publisher->connection.link.address.name);
        }
    }
    return false;
}

static bool begin_message(struct publisher *publisher, struct unconfirmed *message, struct error *err)
{
    amqp_basic_publish_t publish = { .routing_key = amqp_cstring_bytes(queue_of(publisher, message)),
                                     .mandatory = true };
    amqp_table_entry_t headers[] = { text_entry(REASON_HEADER, message->reason ?: "") };
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_DELIVERY_MODE_FLAG | (message->id ? AMQP_BASIC_MESSAGE_ID_FLAG : 0) |
                  (message->content_type ? AMQP_BASIC_CONTENT_TYPE_FLAG : 0) |
                  (message->reason ? AMQP_BASIC_HEADERS_FLAG : 0),
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
        .message_id = amqp_cstring_bytes(message->id ?: ""),
        .content_type = amqp_cstring_bytes(message->content_type ?: ""),
        .headers = TABLE_OF(headers),
    };
    message->state = SENT;
    message->number = ++publisher->last_number;
    publisher->body_to_send = message->body;
    return connection_put_publish(&publisher->connection, &publish, &properties, message->body.length, err);
}

/* No new message goes out after a nack, so that the refused ones are sent again first. */
static bool has_more_to_send(struct publisher *publisher)
{
    return publisher->body_to_send.length ||
           (window_first(&publisher->window, UNSENT) && !window_first(&publisher->window, REFUSED));
}

static bool send_what_fits(struct publisher *publisher, struct error *err)
{
    struct connection *connection = &publisher->connection;
    struct text *body = &publisher->body_to_send;
    while (has_more_to_send(publisher) && connection_has_room(connection)) {
        if (!(body->length ? connection_put_body(connection, body, err)
                           : begin_message(publisher, window_first(&publisher->window, UNSENT), err)))
            return false;
        publisher->last_progress_ms = clock_ms();
    }
    return connection_flush(connection, err);
}

static bool fail_for_alarm(const struct link *link, enum error_kind kind, struct error *err)
{
    return fail(err, kind, "the broker at %s takes no messages because of %s", link->address.name,
                link->alarm);
}

static bool check_timers(const struct publisher *publisher, struct error *err)
{
    const struct link *link = &publisher->connection.link;
    int64_t now = clock_ms(), give_up_at = publisher->connection.give_up_at_ms;
    bool time_is_up = give_up_at && now >= give_up_at;
    if (link->alarm[0])
        return !time_is_up || fail_for_alarm(link, ERROR_TRANSIENT, err);
    if (now - publisher->last_progress_ms > (time_is_up ? SHORTEST_TIMEOUT_MS : STALL_MS))
        return fail(err, ERROR_TRANSIENT, "the broker at %s confirms nothing for the queue \"%s\"",
                    link->address.name, publisher->queue);
    return true;
}

static bool alarm_tick(void *context, struct error *err)
{
    const struct publisher *publisher = context;
    const struct link *link = &publisher->connection.link;
    return link->alarm[0] ? fail_for_alarm(link, ERROR_FAILED, err)
                          : waiter_tick(publisher->retry.waiter, err);
}

void publisher_fail_on_alarm(struct publisher *publisher)
{
    publisher->fails_on_alarm = true;
    publisher->connection.waiter = (struct waiter){ alarm_tick, publisher };
}

/*
 * The broker reports an alarm only to a connection that has published. This message has no queue, so it is
 * dropped.
 */
static bool probe_for_alarm(struct connection *connection, struct error *err)
{
    return connection_put_publish(connection, &(amqp_basic_publish_t){ 0 }, &(amqp_basic_properties_t){ 0 },
                                  0, err);
}

static bool connect_publisher(struct publisher *publisher, struct error *err)
{
    struct connection *connection = &publisher->connection;
    publisher->last_number = 0;
    if (!connection_open(connection, err) || !queue_ensure_pair(connection, publisher->queue, err) ||
        (publisher->fails_on_alarm && !probe_for_alarm(connection, err)) ||
        !connection_call(connection, AMQP_CONFIRM_SELECT_METHOD, &(amqp_confirm_select_t){ 0 }, err))
        return false;
    publisher->last_progress_ms = clock_ms();
    return true;
}

static bool is_done(struct publisher *publisher, enum goal goal)
{
    struct window *window = &publisher->window;
    if (goal == ALL_CONFIRMED)
        return !window->count;
    return window_has_room(window) && !window_first(window, REFUSED) && !has_more_to_send(publisher);
}

/* Sends and reads confirms until the goal is reached, or until a message is refused and none is in flight. */
static bool exchange(struct publisher *publisher, enum goal goal, struct error *err)
{
    struct connection *connection = &publisher->connection;
    if (!connection_is_open(connection) && !connect_publisher(publisher, err))
        return false;
    while (read_confirms(publisher, err) && send_what_fits(publisher, err)) {
        if (is_done(publisher, goal) ||
            (window_first(&publisher->window, REFUSED) && !window_first(&publisher->window, SENT)))
            return true;
        if (connection->link.alarm[0])
            publisher->last_progress_ms = clock_ms();
        if (!check_timers(publisher, err) || !connection_sleep(connection, INT64_MAX, err))
            return false;
    }
    return false;
}

static void disconnect_publisher(struct publisher *publisher)
{
    /* Skip the polite close: it may not interrupt a message, and would wait behind those that are stuck. */
    if (window_first(&publisher->window, SENT))
        publisher->connection.link.in_order = false;
    publisher->body_to_send = (struct text){ 0 };
    window_rewind(&publisher->window);
    connection_abandon(&publisher->connection);
}

static bool attempt(struct publisher *publisher, enum goal goal, struct error *err)
{
    if (!exchange(publisher, goal, err)) {
        disconnect_publisher(publisher);
        return false;
    }
    const struct unconfirmed *refused = window_first(&publisher->window, REFUSED);
    if (!refused)
        return true;
    /* A channel may go on refusing while the node that it took for the queue's leader is down. */
    disconnect_publisher(publisher);
    return fail(err, ERROR_TRANSIENT,
                "the broker refuses messages for the queue \"%s\", which is full or unavailable",
                queue_of(publisher, refused));
}

static bool drive(struct publisher *publisher, enum goal goal, struct error *err)
{
    restart_timers(publisher);
    while (!attempt(publisher, goal, err)) {
        if (!retry_after(&publisher->retry, err)) {
            publisher->failure = *err;
            return false;
        }
    }
    return true;
}

/*
 * No heartbeats go out between calls, so the broker may have dropped an idle connection. Closing it here lets
 * the caller reconnect without reporting an outage.
 */
static void drop_if_stale(struct publisher *publisher)
{
    struct connection *connection = &publisher->connection;
    if (!connection_is_open(connection) ||
        clock_ms() - connection->link.last_write_ms < connection->link.heartbeat_ms)
        return;
    struct error ignored;
    if (!read_confirms(publisher, &ignored) || !publisher->window.count)
        disconnect_publisher(publisher);
}

static bool begin_call(struct publisher *publisher, struct error *err)
{
    if (publisher->failure.kind) {
        *err = publisher->failure;
        return false;
    }
    drop_if_stale(publisher);
    return true;
}

struct publisher *publisher_new(const struct broker_settings *settings, const char *queue, int64_t give_up_ms,
                                struct waiter waiter)
{
    struct publisher *publisher = allocate(1, sizeof *publisher);
    publisher->connection = (struct connection){ .settings = settings, .waiter = waiter };
    publisher->retry = (struct retry){ .limit_ms = give_up_ms, .waiter = waiter };
    publisher->queue = string_copy(queue);
    publisher->error_queue = string_format("%s" ERROR_QUEUE_SUFFIX, queue);
    return publisher;
}

bool publisher_send(struct publisher *publisher, const struct message *message, struct error *err)
{
    if (!begin_call(publisher, err))
        return false;
    window_add(&publisher->window, message);
    return drive(publisher, ROOM_FOR_MORE, err);
}

bool publisher_await_confirms(struct publisher *publisher, struct error *err)
{
    return begin_call(publisher, err) && (!publisher->window.count || drive(publisher, ALL_CONFIRMED, err));
}

void publisher_free(struct publisher *publisher)
{
    if (!publisher)
        return;
    disconnect_publisher(publisher);
    window_clear(&publisher->window);
    free(publisher->queue);
    free(publisher->error_queue);
    free(publisher);
}

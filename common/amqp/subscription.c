#include "common/amqp/inbox.h"
#include "common/amqp/login.h"
#include "common/amqp/queue.h"
#include "common/base/list.h"

#include <sys/param.h>

enum {
    /*
     * Deliveries cost nothing while they stay in the socket, but the broker drops a peer that reads nothing
     * for 30 s.
     */
    LONGEST_UNREAD_MS = 2000,
    KEEP_ALIVE_PAUSE_MS = 20,
    KEEP_ALIVE_READING_MS = 50,
    CANCEL_TIMEOUT_MS = 5000,
    /* A buffer that some outsize message has stretched is not worth keeping. */
    LARGEST_KEPT_BODY = 16 << 20,
};

struct subscription {
    struct connection connection;
    struct strings queues;
    uint16_t *prefetches;
    char **tags; /* of each queue's consumer; NULL while it is paused */
    uint64_t tags_made;
    bool is_consuming_all;

    uint64_t connection_number;
    struct delivery announced; /* its header and body are yet to come */
    struct inbox inbox;
    struct error failure; /* not yet reported */
    bool busy;            /* a call is under way, so subscription_keep_alive from its waiter does nothing */
    bool reading_ahead;
    int64_t last_caught_up_ms, last_keep_alive_ms;
};

/* A consumer's tag starts with the place of its queue in the list. */
static bool queue_of_tag(const struct subscription *subscription, amqp_bytes_t tag, size_t *queue,
                         struct error *err)
{
    char digits[48] = "";
    if (tag.len && tag.len < sizeof digits)
        memcpy(digits, tag.bytes, tag.len);
    *queue = strtoul(digits, NULL, 10);
    return (*digits && *queue < subscription->queues.count) ||
           fail(err, ERROR_TRANSIENT, "the broker named the unknown consumer \"%.*s\"", BYTES_SHOWN(tag));
}

static bool take_announcement(struct subscription *subscription, const amqp_basic_deliver_t *deliver,
                              struct error *err)
{
    subscription->announced = (struct delivery){ .redelivered = deliver->redelivered,
                                                 .tag = deliver->delivery_tag,
                                                 .connection_number = subscription->connection_number };
    return queue_of_tag(subscription, deliver->consumer_tag, &subscription->announced.queue, err);
}

/*
 * Only notes the failure. The connection stays open until it is reported, so that the delivery being worked
 * on can still be acknowledged.
 */
static bool take_cancellation(struct subscription *subscription, const amqp_basic_cancel_t *cancel,
                              struct error *err)
{
    size_t queue;
    if (!queue_of_tag(subscription, cancel->consumer_tag, &queue, err))
        return false;
    error_set(
        &subscription->failure, ERROR_TRANSIENT,
        "the broker at %s ended the subscription to \"%s\": the queue was deleted, its node is down, or "
        "a message was held past consumer_timeout",
        subscription->connection.link.address.name, subscription->queues.items[queue]);
    return true;
}

/* `room` is the buffer of a caller who waits for this very message, or NULL. */
static bool take_frame(struct subscription *subscription, const amqp_frame_t *frame, struct buffer *room,
                       struct error *err)
{
    if (method_of(frame) == AMQP_BASIC_DELIVER_METHOD)
        return take_announcement(subscription, frame->payload.method.decoded, err);
    if (method_of(frame) == AMQP_BASIC_CANCEL_METHOD)
        return take_cancellation(subscription, frame->payload.method.decoded, err);
    if (frame->frame_type == AMQP_FRAME_HEADER)
        inbox_begin(&subscription->inbox, &subscription->announced, frame->payload.properties.body_size,
                    room);
    if (frame->frame_type != AMQP_FRAME_BODY)
        return true;
    amqp_bytes_t fragment = frame->payload.body_fragment;
    return inbox_add(&subscription->inbox, (struct text){ fragment.bytes, fragment.len }, err);
}

static bool take_early_frame(void *subscription, const amqp_frame_t *frame, struct error *err)
{
    return take_frame(subscription, frame, NULL, err);
}

/*
 * Starts a consumer for each queue that has none. Only the last request asks for an answer, because
 * deliveries would arrive ahead of each answer and have to be stored.
 */
static bool consume_all(struct subscription *subscription, struct error *err)
{
    struct connection *connection = &subscription->connection;
    size_t end = subscription->queues.count;
    while (end && subscription->tags[end - 1])
        end--;
    amqp_basic_qos_t per_consumer = { 0 };
    for (size_t i = 0; i < end; i++) {
        if (subscription->tags[i])
            continue;
        bool differs = per_consumer.prefetch_count != subscription->prefetches[i];
        per_consumer.prefetch_count = subscription->prefetches[i];
        if (differs && !connection_call(connection, AMQP_BASIC_QOS_METHOD, &per_consumer, err))
            return false;
        /*
         * A cancelled consumer lives on in the broker while it has unacknowledged messages, so its tag is not
         * reused.
         */
        subscription->tags[i] = string_format("%zu.%llu", i, (unsigned long long)++subscription->tags_made);
        amqp_basic_consume_t request = { .queue = amqp_cstring_bytes(subscription->queues.items[i]),
                                         .consumer_tag = amqp_cstring_bytes(subscription->tags[i]),
                                         .nowait = i + 1 < end };
        if (!connection_put_method(connection, AMQP_BASIC_CONSUME_METHOD, &request, err))
            return false;
    }
    subscription->is_consuming_all = true;
    return !end || connection_expect(connection, AMQP_BASIC_CONSUME_OK_METHOD, err);
}

static bool subscribe(struct subscription *subscription, struct error *err)
{
    struct connection *connection = &subscription->connection;
    if (!connection_open(connection, err))
        return false;
    for (size_t i = 0; i < subscription->queues.count; i++) {
        free(TAKE(subscription->tags[i]));
        if (!queue_ensure_pair(connection, subscription->queues.items[i], err))
            return false;
    }
    subscription->connection_number++;
    subscription->last_caught_up_ms = clock_ms();
    return consume_all(subscription, err);
}

static bool has_not_failed(const struct subscription *subscription, struct error *err)
{
    if (subscription->failure.kind)
        *err = subscription->failure;
    return !subscription->failure.kind;
}

static bool begin_call(struct subscription *subscription, struct error *err)
{
    subscription->busy = true;
    return has_not_failed(subscription, err) &&
           (connection_is_open(&subscription->connection)
                ? subscription->is_consuming_all || consume_all(subscription, err)
                : subscribe(subscription, err));
}

static void disconnect_after_failure(struct subscription *subscription)
{
    connection_abandon(&subscription->connection);
    inbox_clear(&subscription->inbox);
}

static bool end_call(struct subscription *subscription, bool succeeded)
{
    if (!succeeded) {
        disconnect_after_failure(subscription);
        subscription->failure.kind = 0;
    }
    subscription->busy = false;
    return succeeded;
}

/* Sends a heartbeat if one is due, and empties the socket into the inbox if it has been left too long. */
static bool keep_up(struct subscription *subscription, struct error *err)
{
    struct connection *connection = &subscription->connection;
    int64_t start = clock_ms();
    subscription->reading_ahead |= start - subscription->last_caught_up_ms > LONGEST_UNREAD_MS;
    while (subscription->reading_ahead && clock_ms() - start < KEEP_ALIVE_READING_MS) {
        amqp_frame_t frame;
        if (!connection_poll(connection, &frame, err) || !take_frame(subscription, &frame, NULL, err))
            return false;
        if (!frame.frame_type) {
            subscription->last_caught_up_ms = clock_ms();
            break;
        }
    }
    return connection_flush(connection, err);
}

static bool await_delivery(struct subscription *subscription, int64_t timeout_ms, struct buffer *room,
                           struct error *err)
{
    int64_t deadline = timeout_ms < 0 ? INT64_MAX : clock_ms() + timeout_ms;
    subscription->reading_ahead = false;
    if (inbox_has_complete(&subscription->inbox) && !keep_up(subscription, err))
        return false;
    while (!inbox_has_complete(&subscription->inbox) && !subscription->failure.kind) {
        amqp_frame_t frame;
        if (!connection_receive(&subscription->connection, deadline, &frame, err) ||
            !take_frame(subscription, &frame, room, err))
            return false;
        if (!frame.frame_type) {
            subscription->last_caught_up_ms = clock_ms();
            break;
        }
    }
    return has_not_failed(subscription, err);
}

static bool measure_backlog(struct subscription *subscription, size_t queue, uint64_t *count,
                            struct error *err)
{
    const char *name = subscription->queues.items[queue];
    struct queue_state state;
    if (!queue_measure(&subscription->connection, name, &state, err) || !has_not_failed(subscription, err))
        return false;
    /* A quorum queue that cannot reach its leader answers with zeros, even for this consumer. */
    if (!state.consumers && !state.messages)
        return fail(err, ERROR_TRANSIENT, "the queue \"%s\" at %s is unavailable for the moment", name,
                    subscription->connection.link.address.name);
    *count = state.messages + inbox_count(&subscription->inbox, queue);
    return true;
}

struct subscription *subscription_new(const struct broker_settings *settings, const char *const *queues,
                                      size_t count, unsigned prefetch, struct waiter waiter)
{
    struct subscription *subscription = allocate(1, sizeof *subscription);
    subscription->connection = (struct connection){
        .settings = settings, .waiter = waiter, .on_frame = take_early_frame, .owner = subscription
    };
    subscription->prefetches = allocate(count, sizeof *subscription->prefetches);
    subscription->tags = allocate(count, sizeof *subscription->tags);
    for (size_t i = 0; i < count; i++) {
        strings_add(&subscription->queues, queues[i]);
        subscription_set_prefetch(subscription, i, prefetch);
    }
    return subscription;
}

void subscription_set_prefetch(struct subscription *subscription, size_t queue, unsigned prefetch)
{
    subscription->prefetches[queue] = (uint16_t)MIN(MAX(prefetch, 1), UINT16_MAX); /* 0 would mean no limit */
}

bool subscription_next(struct subscription *subscription, int64_t timeout_ms, struct delivery *delivery,
                       bool *received, struct error *err)
{
    if (delivery->body.capacity > LARGEST_KEPT_BODY)
        buffer_free(&delivery->body);
    bool succeeded =
        begin_call(subscription, err) && await_delivery(subscription, timeout_ms, &delivery->body, err);
    *received = succeeded && inbox_has_complete(&subscription->inbox);
    if (*received)
        succeeded = *received = inbox_take(&subscription->inbox, delivery, err);
    return end_call(subscription, succeeded);
}

bool subscription_is_current(const struct subscription *subscription, uint64_t connection_number)
{
    return connection_is_open(&subscription->connection) &&
           connection_number == subscription->connection_number;
}

/* One frame acknowledges all tags up to `through`. Each higher tag needs a frame of its own. */
static void acknowledge(struct subscription *subscription, uint64_t connection_number, const uint64_t *tags,
                        size_t count, uint64_t through)
{
    struct connection *connection = &subscription->connection;
    struct error *err = &subscription->failure;
    if (!subscription_is_current(subscription, connection_number))
        return;
    bool sent = !through || connection_put_method(connection, AMQP_BASIC_ACK_METHOD,
                                                  &(amqp_basic_ack_t){ through, true }, err);
    for (size_t i = 0; i < count && sent; i++)
        sent = tags[i] <= through || connection_put_method(connection, AMQP_BASIC_ACK_METHOD,
                                                           &(amqp_basic_ack_t){ tags[i], false }, err);
    if (!sent || !connection_flush(connection, err))
        disconnect_after_failure(subscription);
}

void subscription_ack(struct subscription *subscription, struct delivery *delivery)
{
    if (subscription_is_current(subscription, delivery->connection_number))
        inbox_drop(&subscription->inbox, delivery->tag);
    acknowledge(subscription, delivery->connection_number, &delivery->tag, 1, 0);
    delivery->connection_number = 0;
}

void subscription_ack_all(struct subscription *subscription, uint64_t connection_number, const uint64_t *tags,
                          size_t count, uint64_t open_tag)
{
    uint64_t first_open = MIN(inbox_first_tag(&subscription->inbox), open_tag), through = 0;
    for (size_t i = 0; i < count; i++)
        through = tags[i] < first_open ? MAX(through, tags[i]) : through;
    acknowledge(subscription, connection_number, tags, count, through);
}

void subscription_keep_alive(struct subscription *subscription)
{
    if (subscription->busy || !connection_is_open(&subscription->connection) ||
        clock_ms() - subscription->last_keep_alive_ms < KEEP_ALIVE_PAUSE_MS)
        return;
    if (!keep_up(subscription, &subscription->failure))
        disconnect_after_failure(subscription);
    subscription->last_keep_alive_ms = clock_ms();
}

bool subscription_backlog(struct subscription *subscription, size_t queue, uint64_t *count, struct error *err)
{
    /*
     * A message on its way here is no longer counted, and may arrive after the answer. It does arrive before
     * a second answer, so a count of zero is checked again.
     */
    return end_call(subscription, begin_call(subscription, err) &&
                                      measure_backlog(subscription, queue, count, err) &&
                                      (*count || measure_backlog(subscription, queue, count, err)));
}

void subscription_pause(struct subscription *subscription, size_t queue)
{
    struct connection *connection = &subscription->connection;
    if (!connection_is_open(connection) || !subscription->tags[queue])
        return;
    CLEANUP(freep) char *tag = TAKE(subscription->tags[queue]);
    subscription->is_consuming_all = false;
    /* The owner's waiter is left out, since this must also work after a signal has asked to stop. */
    struct waiter waiter = connection->waiter;
    connection->waiter = (struct waiter){ 0 };
    connection->give_up_at_ms = clock_ms() + CANCEL_TIMEOUT_MS;
    amqp_basic_cancel_t request = { .consumer_tag = amqp_cstring_bytes(tag) };
    if (!connection_call(connection, AMQP_BASIC_CANCEL_METHOD, &request, &subscription->failure))
        disconnect_after_failure(subscription);
    connection->waiter = waiter;
    connection->give_up_at_ms = 0;
}

size_t subscription_prefetched(const struct subscription *subscription, size_t queue)
{
    return inbox_count(&subscription->inbox, queue);
}

bool subscription_peek(struct subscription *subscription, bool (*wanted)(struct text start),
                       struct delivery *copy)
{
    return inbox_peek(&subscription->inbox, wanted, copy);
}

void subscription_release(struct subscription *subscription)
{
    connection_close(&subscription->connection);
    inbox_clear(&subscription->inbox);
    subscription->failure.kind = 0;
}

void subscription_free(struct subscription *subscription)
{
    if (!subscription)
        return;
    subscription_release(subscription);
    for (size_t i = 0; i < subscription->queues.count; i++)
        free(subscription->tags[i]);
    free(subscription->tags);
    strings_free(&subscription->queues);
    free(subscription->prefetches);
    free(subscription);
}

#include "consumer/gather.h"

#include "common/base/log.h"
#include "common/chunk/chunk.h"
#include "common/ledger/messages.h"
#include "common/ledger/schema.h"

enum { DELAY_MS = 50, PARKED_PAUSE_MS = 1000 };

bool gather_takes(const struct gather *gather, const struct delivery *delivery)
{
    return gather->queues[delivery->queue].stream.resource && !chunk_is_meant(buffer_text(&delivery->body));
}

static void clear(struct gather *gather)
{
    for (size_t i = 0; i < gather->queue_count; i++)
        stream_clear(&gather->queues[i].stream);
    gather->count = gather->bytes = 0;
    free(TAKE(gather->tags));
}

void gather_add(struct gather *gather, const struct delivery *delivery)
{
    /* Those of a lost connection come again, and in their order. */
    if (gather->connection_number != delivery->connection_number)
        clear(gather);
    if (!gather->count)
        gather->due_ms = clock_ms() + DELAY_MS;
    gather->connection_number = delivery->connection_number;
    gather->bytes += delivery->body.length;
    *APPEND(gather->tags, gather->count) = delivery->tag;
    stream_add(&gather->queues[delivery->queue].stream, buffer_text(&delivery->body));
}

bool gather_is_due(const struct gather *gather)
{
    return gather->count >= gather->most || gather->bytes >= CHUNK_TARGET_BYTES ||
           clock_ms() >= gather->due_ms;
}

static bool apply_next(const struct gather *gather, struct stream *stream, struct db *db, struct retry retry,
                       uint64_t *rows, struct error *err)
{
    const char *queue = stream->resource->queue;
    size_t before = stream->applied;
    if (!stream_apply(stream, db, err) ||
        (stream->dead_count &&
         !dead_letters_send(gather->dead_letters, queue, stream->dead, stream->dead_count, retry, err)))
        return false;
    *rows += stream->applied - before;
    if (stream->dead_count)
        log_error("%zu of the messages in %s %s dead-lettered: %s", stream->dead_count, queue,
                  stream->dead_count > 1 ? "are" : "is", stream->dead->reason);
    return true;
}

/* Applying them may take several transactions, so a second connection keeps other consumers off. */
static bool apply_parked(const struct gather *gather, struct gathered_queue *queue, struct db *db,
                         struct retry retry, uint64_t *rows, struct error *err)
{
    char *name = queue->stream.resource->queue;
    CLEANUP(strings_free) struct strings behind = { 0 };
    if (!messages_find(db, &(struct strings){ &name, 1 }, PLAIN_MESSAGES, &behind, err)) {
        /* Trouble with the ledger itself is no fault of the messages. */
        err->kind = ERROR_TRANSIENT;
        return false;
    }
    if (!behind.count)
        return true;
    CLEANUP(db_freep)
    struct db *holder = db_new(gather->config->database, gather->config->broker.heartbeat_ms, db_waiter(db));
    CLEANUP(parked_message_free) struct parked_message message = { 0 };
    while (message_take(holder, name, PLAIN_MESSAGES, &message, err)) {
        if (message.id != queue->parked_id) {
            stream_clear(&queue->parked);
            queue->parked.bodies = message.body;
            queue->parked_id = message.id;
            message.body = (struct buffer){ 0 };
        }
        if (!message.id)
            return true;
        while (!stream_is_done(&queue->parked))
            if (!apply_next(gather, &queue->parked, db, retry, rows, err))
                return false;
        if (!db_commit(holder, err))
            break;
    }
    return false;
}

bool gather_catch_up(struct gather *gather, struct db *db, struct retry retry, uint64_t *rows,
                     struct error *err)
{
    if (clock_ms() < gather->parked_due_ms)
        return true;
    for (struct gathered_queue *queue = gather->queues; queue < gather->queues + gather->queue_count; queue++)
        if (queue->stream.resource && !apply_parked(gather, queue, db, retry, rows, err))
            return false;
    gather->parked_due_ms = clock_ms() + PARKED_PAUSE_MS;
    return true;
}

/* In the ledger they outlast the broker's consumer_timeout and this process, and use up no deliveries. */
static bool park_stream(struct gather *gather, struct stream *stream, struct db *db)
{
    struct error ignored;
    if (!message_park(db, stream->resource->queue, buffer_text(&stream->bodies), NULL, &ignored))
        return false;
    stream_clear(stream);
    gather->parked_due_ms = 0;
    return true;
}

/* Messages that have gone back to their queue are left: they come again, and later ones may have landed. */
static bool flush_queue(struct gather *gather, struct gathered_queue *queue, struct db *db,
                        const struct subscription *subscription, struct retry retry, uint64_t *rows,
                        struct error *err)
{
    struct stream *stream = &queue->stream;
    int64_t park_at_ms = clock_ms() + 2 * gather->config->broker.heartbeat_ms;
    while (!stream_is_done(stream) && subscription_holds(subscription, gather->connection_number)) {
        if (apply_parked(gather, queue, db, retry, rows, err) &&
            apply_next(gather, stream, db, retry, rows, err))
            continue;
        bool has_ledger = schema_migrate(db, &(struct error){ 0 });
        if (has_ledger && clock_ms() > park_at_ms &&
            subscription_holds(subscription, gather->connection_number) && park_stream(gather, stream, db))
            break;
        if (!retry_after(&retry, err))
            return false;
    }
    return true;
}

bool gather_flush(struct gather *gather, struct db *db, struct subscription *subscription, struct retry retry,
                  uint64_t held_tag, uint64_t *rows, struct error *err)
{
    bool flushed = true, is_safe = true;
    for (size_t i = 0; i < gather->queue_count && is_safe; i++) {
        struct stream *stream = &gather->queues[i].stream;
        flushed = flushed && flush_queue(gather, &gather->queues[i], db, subscription, retry, rows, err);
        is_safe =
            flushed || !stream->bodies.length ||
            (subscription_holds(subscription, gather->connection_number) && park_stream(gather, stream, db));
    }
    if (is_safe && gather->count)
        subscription_ack_all(subscription, gather->connection_number, gather->tags, gather->count, held_tag);
    clear(gather);
    return flushed;
}

void gather_free(struct gather *gather)
{
    clear(gather);
    for (size_t i = 0; i < gather->queue_count; i++) {
        stream_free(&gather->queues[i].stream);
        stream_free(&gather->queues[i].parked);
    }
    free(gather->queues);
}

#include "consumer/gather.h"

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

bool gather_catch_up(struct gather *gather, const struct landing_place *place, struct error *err)
{
    if (clock_ms() < gather->parked_due_ms)
        return true;
    for (struct gathered_queue *queue = gather->queues; queue < gather->queues + gather->queue_count; queue++)
        if (queue->stream.resource && !backlog_apply(&queue->backlog, place, err))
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
static bool flush_queue(struct gather *gather, struct gathered_queue *queue,
                        const struct landing_place *place, const struct subscription *subscription,
                        struct error *err)
{
    struct stream *stream = &queue->stream;
    struct retry retry = place->retry;
    int64_t park_at_ms = clock_ms() + 2 * gather->config->broker.heartbeat_ms;
    while (!stream_is_done(stream) && subscription_holds(subscription, gather->connection_number)) {
        if (backlog_apply(&queue->backlog, place, err) && apply_next(stream, place, err))
            continue;
        (void)!schema_migrate(place->db, &(struct error){ 0 });
        if (!retry_after(&retry, err))
            return false;
        if (clock_ms() > park_at_ms && subscription_holds(subscription, gather->connection_number) &&
            park_stream(gather, stream, place->db))
            break;
    }
    return true;
}

bool gather_flush(struct gather *gather, const struct landing_place *place, struct subscription *subscription,
                  uint64_t held_tag, struct error *err)
{
    bool flushed = true, is_safe = true;
    for (size_t i = 0; i < gather->queue_count && is_safe; i++) {
        struct stream *stream = &gather->queues[i].stream;
        flushed = flushed && flush_queue(gather, &gather->queues[i], place, subscription, err);
        is_safe = flushed || !stream->bodies.length ||
                  (subscription_holds(subscription, gather->connection_number) &&
                   park_stream(gather, stream, place->db));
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
        stream_free(&gather->queues[i].backlog.stream);
    }
    free(gather->queues);
}

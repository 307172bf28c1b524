#include "consumer/gather.h"

#include "common/base/log.h"
#include "common/chunk/chunk.h"
#include "common/ledger/schema.h"

enum { DELAY_MS = 50 };

bool gather_takes(const struct gather *gather, const struct delivery *delivery)
{
    return gather->streams[delivery->queue].resource && !chunk_is_meant(buffer_text(&delivery->body));
}

static void clear(struct gather *gather)
{
    for (size_t i = 0; i < gather->stream_count; i++)
        stream_clear(&gather->streams[i]);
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
    stream_add(&gather->streams[delivery->queue], buffer_text(&delivery->body));
}

bool gather_is_due(const struct gather *gather)
{
    return gather->count >= gather->most || gather->bytes >= CHUNK_TARGET_BYTES ||
           clock_ms() >= gather->due_ms;
}

static bool send_dead_letters(const struct gather *gather, const struct stream *stream, struct retry retry,
                              struct error *err)
{
    const char *queue = stream->resource->queue;
    CLEANUP(publisher_freep)
    struct publisher *publisher = publisher_new(&gather->config->broker, queue, retry.limit_ms, retry.waiter);
    for (const struct dead_letter *letter = stream->dead; letter < stream->dead + stream->dead_count;
         letter++)
        if (!publisher_send(publisher, &(struct message){ letter->body, .reason = letter->reason }, err))
            return false;
    if (!publisher_await_confirms(publisher, err))
        return false;
    log_error("%zu of the messages in %s %s dead-lettered: %s", stream->dead_count, queue,
              stream->dead_count > 1 ? "are" : "is", stream->dead->reason);
    return true;
}

/* Messages that have gone back to their queue are left: they come again, and later ones may have landed. */
static bool flush_stream(const struct gather *gather, struct stream *stream, struct db *db,
                         const struct subscription *subscription, struct retry retry, struct error *err)
{
    while (!stream_is_done(stream) && subscription_holds(subscription, gather->connection_number)) {
        if (stream_apply(stream, db, err)) {
            if (stream->dead_count && !send_dead_letters(gather, stream, retry, err))
                return false;
            continue;
        }
        (void)!schema_migrate(db, &(struct error){ 0 });
        if (!retry_after(&retry, err))
            return false;
    }
    return true;
}

bool gather_flush(struct gather *gather, struct db *db, struct subscription *subscription, struct retry retry,
                  uint64_t held_tag, uint64_t *rows, struct error *err)
{
    bool flushed = true;
    for (size_t i = 0; i < gather->stream_count && flushed && gather->count; i++) {
        flushed = flush_stream(gather, &gather->streams[i], db, subscription, retry, err);
        *rows += gather->streams[i].applied;
    }
    if (!flushed)
        subscription_release(subscription);
    else if (gather->count)
        subscription_ack_all(subscription, gather->connection_number, gather->tags, gather->count, held_tag);
    clear(gather);
    return flushed;
}

void gather_free(struct gather *gather)
{
    clear(gather);
    for (size_t i = 0; i < gather->stream_count; i++)
        stream_free(&gather->streams[i]);
    free(gather->streams);
}

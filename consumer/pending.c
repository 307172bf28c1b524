#include "consumer/pending.h"

#include "common/chunk/chunk.h"
#include "common/ledger/messages.h"
#include "common/ledger/schema.h"

enum { DELAY_MS = 50, PARKED_PAUSE_MS = 1000 };

bool pending_takes(const struct pending *pending, const struct delivery *delivery)
{
    return pending->queues[delivery->queue].importer.resource &&
           !chunk_is_meant(buffer_text(&delivery->body));
}

static void clear(struct pending *pending)
{
    for (size_t i = 0; i < pending->queue_count; i++)
        importer_clear(&pending->queues[i].importer);
    pending->count = pending->bytes = 0;
    free(TAKE(pending->tags));
}

void pending_add(struct pending *pending, const struct delivery *delivery)
{
    /* Those of a lost connection come again, and in their order. */
    if (pending->connection_number != delivery->connection_number)
        clear(pending);
    if (!pending->count)
        pending->due_ms = clock_ms() + DELAY_MS;
    pending->connection_number = delivery->connection_number;
    pending->bytes += delivery->body.length;
    *APPEND(pending->tags, pending->count) = delivery->tag;
    importer_add(&pending->queues[delivery->queue].importer, buffer_text(&delivery->body));
}

bool pending_is_due(const struct pending *pending)
{
    return pending->count >= pending->most || pending->bytes >= CHUNK_TARGET_BYTES ||
           clock_ms() >= pending->due_ms;
}

bool pending_catch_up(struct pending *pending, const struct message_context *context, struct error *err)
{
    if (clock_ms() < pending->parked_due_ms)
        return true;
    for (struct pending_queue *queue = pending->queues; queue < pending->queues + pending->queue_count;
         queue++)
        if (queue->importer.resource && !backlog_apply(&queue->backlog, context, err))
            return false;
    pending->parked_due_ms = clock_ms() + PARKED_PAUSE_MS;
    return true;
}

/* In the ledger they outlast the broker's consumer_timeout and this process, and use up no deliveries. */
static bool park_messages(struct pending *pending, struct importer *importer, struct db *db)
{
    struct error ignored;
    if (!message_park(db, importer->resource->queue, buffer_text(&importer->bodies), NULL, &ignored))
        return false;
    importer_clear(importer);
    pending->parked_due_ms = 0;
    return true;
}

/* Messages that have gone back to their queue are left: they come again, and later ones may have been
 * written. */
static bool flush_queue(struct pending *pending, struct pending_queue *queue,
                        const struct message_context *context, const struct subscription *subscription,
                        struct error *err)
{
    struct importer *importer = &queue->importer;
    struct retry retry = context->retry;
    int64_t park_at_ms = clock_ms() + 2 * context->config->broker.heartbeat_ms;
    while (!importer_is_done(importer) && subscription_is_current(subscription, pending->connection_number)) {
        if (backlog_apply(&queue->backlog, context, err) && apply_next(importer, context, err))
            continue;
        (void)!schema_migrate(context->db, &(struct error){ 0 });
        if (!retry_after(&retry, err))
            return false;
        if (clock_ms() > park_at_ms && subscription_is_current(subscription, pending->connection_number) &&
            park_messages(pending, importer, context->db))
            break;
    }
    return true;
}

bool pending_flush(struct pending *pending, const struct message_context *context,
                   struct subscription *subscription, uint64_t open_tag, struct error *err)
{
    bool flushed = true, is_safe = true;
    for (size_t i = 0; i < pending->queue_count && is_safe; i++) {
        struct importer *importer = &pending->queues[i].importer;
        flushed = flushed && flush_queue(pending, &pending->queues[i], context, subscription, err);
        is_safe = flushed || !importer->bodies.length ||
                  (subscription_is_current(subscription, pending->connection_number) &&
                   park_messages(pending, importer, context->db));
    }
    if (is_safe && pending->count)
        subscription_ack_all(subscription, pending->connection_number, pending->tags, pending->count,
                             open_tag);
    clear(pending);
    return flushed;
}

void pending_free(struct pending *pending)
{
    clear(pending);
    for (size_t i = 0; i < pending->queue_count; i++) {
        importer_free(&pending->queues[i].importer);
        importer_free(&pending->queues[i].backlog.importer);
    }
    free(pending->queues);
}

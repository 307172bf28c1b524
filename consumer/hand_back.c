#include "consumer/hand_back.h"

#include "common/chunk/chunk.h"

enum { PATIENCE_MS = 5000 };

struct copier {
    struct subscription *subscription;
    const struct strings *queues;
    const struct broker_settings *broker;
    struct waiter waiter;
    struct publisher *publisher;
    size_t queue; /* the publisher's */
};

static bool exchange_for_copy(struct copier *copier, struct delivery *chunk)
{
    subscription_pause(copier->subscription, chunk->queue);
    if (!subscription_is_current(copier->subscription, chunk->connection_number))
        return false;
    if (!copier->publisher || copier->queue != chunk->queue) {
        publisher_free(copier->publisher);
        copier->queue = chunk->queue;
        copier->publisher =
            publisher_new(copier->broker, copier->queues->items[chunk->queue], PATIENCE_MS, copier->waiter);
        publisher_fail_on_alarm(copier->publisher);
    }
    CLEANUP(freep) char *id = chunk_id(buffer_text(&chunk->body));
    struct message copy = { buffer_text(&chunk->body), id, .content_type = CHUNK_CONTENT_TYPE };
    struct error ignored;
    if (!publisher_send(copier->publisher, &copy, &ignored) ||
        !publisher_await_confirms(copier->publisher, &ignored))
        return false;
    subscription_ack(copier->subscription, chunk);
    return true;
}

void hand_back_queues(struct subscription *subscription, const struct pending *pending)
{
    /* A single active consumer must stay that while it holds messages, or the next would overtake them. */
    for (size_t i = 0; i < pending->queue_count; i++)
        if (!pending->queues[i].importer.resource ||
            (importer_is_done(&pending->queues[i].importer) && !subscription_prefetched(subscription, i)))
            subscription_pause(subscription, i);
}

void hand_back_chunks(struct subscription *subscription, const struct broker_settings *broker,
                      const struct strings *queues, struct delivery *in_hand, struct waiter waiter)
{
    struct copier copier = { subscription, queues, broker, .waiter = waiter };
    bool going = !subscription_is_current(subscription, in_hand->connection_number) ||
                 !chunk_is_meant(buffer_text(&in_hand->body)) || exchange_for_copy(&copier, in_hand);
    struct delivery prefetched = { 0 };
    while (going && subscription_peek(subscription, chunk_is_meant, &prefetched))
        going = exchange_for_copy(&copier, &prefetched);
    buffer_free(&prefetched.body);
    publisher_free(copier.publisher);
}

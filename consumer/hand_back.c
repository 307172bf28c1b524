#include "consumer/hand_back.h"

#include "common/chunk/chunk.h"

enum { PATIENCE_MS = 5000 };

struct exchange {
    struct subscription *subscription;
    const struct strings *queues;
    const struct broker_settings *broker;
    struct waiter waiter;
    struct publisher *publisher;
    size_t queue; /* the publisher's */
};

static bool exchange_for_copy(struct exchange *exchange, struct delivery *chunk)
{
    subscription_pause(exchange->subscription, chunk->queue);
    if (!subscription_is_current(exchange->subscription, chunk->connection_number))
        return false;
    if (!exchange->publisher || exchange->queue != chunk->queue) {
        publisher_free(exchange->publisher);
        exchange->queue = chunk->queue;
        exchange->publisher = publisher_new(exchange->broker, exchange->queues->items[chunk->queue],
                                            PATIENCE_MS, exchange->waiter);
        publisher_fail_on_alarm(exchange->publisher);
    }
    CLEANUP(freep) char *id = chunk_id(buffer_text(&chunk->body));
    struct message copy = { buffer_text(&chunk->body), id, .content_type = CHUNK_CONTENT_TYPE };
    struct error ignored;
    if (!publisher_send(exchange->publisher, &copy, &ignored) ||
        !publisher_await_confirms(exchange->publisher, &ignored))
        return false;
    subscription_ack(exchange->subscription, chunk);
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
    struct exchange exchange = { subscription, queues, broker, .waiter = waiter };
    bool going = !subscription_is_current(subscription, in_hand->connection_number) ||
                 !chunk_is_meant(buffer_text(&in_hand->body)) || exchange_for_copy(&exchange, in_hand);
    struct delivery prefetched = { 0 };
    while (going && subscription_peek(subscription, chunk_is_meant, &prefetched))
        going = exchange_for_copy(&exchange, &prefetched);
    buffer_free(&prefetched.body);
    publisher_free(exchange.publisher);
}

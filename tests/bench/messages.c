/*
 * Publishes each line of its input as a message, or acknowledges messages without looking at them. The latter
 * is the fastest that any consumer could drain a queue.
 */
#include "common/amqp/broker.h"
#include "consumer/pending.h"

#include <stdio.h>

static bool publish(const struct broker_settings *settings, const char *queue, struct error *err)
{
    CLEANUP(publisher_freep)
    struct publisher *publisher = publisher_new(settings, queue, 60000, (struct waiter){ 0 });
    CLEANUP(freep) char *line = NULL;
    size_t size = 0;
    for (ssize_t length; (length = getline(&line, &size, stdin)) > 0;)
        if (!publisher_send(publisher, &(struct message){ .body = { line, (size_t)length - 1 } }, err))
            return false;
    return publisher_await_confirms(publisher, err);
}

/* Uses the consumer's prefetch, and acknowledges in as few frames as it does. */
static bool acknowledge(const struct broker_settings *settings, const char *queue, size_t count,
                        struct error *err)
{
    CLEANUP(subscription_freep)
    struct subscription *subscription =
        subscription_new(settings, &queue, 1, MESSAGE_PREFETCH, (struct waiter){ 0 });
    struct delivery delivery = { 0 };
    bool received = true;
    for (size_t i = 1; i <= count && received; i++) {
        received = subscription_next(subscription, -1, &delivery, &received, err);
        if (received && (i % (MESSAGE_PREFETCH / 2) == 0 || i == count))
            subscription_ack_all(subscription, delivery.connection_number, &delivery.tag, 1, UINT64_MAX);
    }
    buffer_free(&delivery.body);
    return received;
}

int main(int argc, char **argv)
{
    char *url = getenv("FEEDD_BROKER_URL");
    struct broker_settings settings = { &url, 1, .queue_type = "quorum", .heartbeat_ms = 10000 };
    struct error err = { ERROR_CONFIG, "usage: bench-messages QUEUE [COUNT TO ACKNOWLEDGE]" };
    bool done = url && argc > 1 &&
                (argc > 2 ? acknowledge(&settings, argv[1], strtoul(argv[2], NULL, 10), &err)
                          : publish(&settings, argv[1], &err));
    return done ? EXIT_OK : (int)error_report(&err);
}

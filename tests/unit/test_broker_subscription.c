#include "tests/unit/test_broker.h"

static struct subscription *subscription;
static bool received;

/* The consumer's waiter keeps the very subscription alive that calls it. */
static bool keep_alive(void *unused, struct error *unused_error)
{
    (void)unused, (void)unused_error;
    subscription_keep_alive(subscription);
    return true;
}

static void subscribe(size_t queue_count, unsigned prefetch)
{
    const char *queues[] = { QUEUE, OTHER_QUEUE };
    subscription =
        subscription_new(&settings, queues, queue_count, prefetch, (struct waiter){ keep_alive, NULL });
}

static int unsubscribe(void **state)
{
    subscription_free(TAKE(subscription));
    return fixture_close(state);
}

#define SUBSCRIPTION_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_open, unsubscribe)

static void receive(void)
{
    assert_succeeds(subscription_next(subscription, PATIENCE_MS, &delivery, &received, &err));
    assert_true(received);
}

static void receive_numbered(unsigned number, size_t size)
{
    receive();
    assert_body(delivery.body.data, delivery.body.length, number, size);
}

static void assert_nothing_comes(void)
{
    assert_succeeds(subscription_next(subscription, 100, &delivery, &received, &err));
    assert_false(received);
}

static uint64_t backlog(size_t queue)
{
    uint64_t count = 0;
    assert_succeeds(subscription_backlog(subscription, queue, &count, &err));
    return count;
}

static void only_unacknowledged_messages_come_again(void **state)
{
    (void)state;
    fill_queue(QUEUE, 2, MEGABYTE);
    subscribe(1, 2);
    receive_numbered(0, MEGABYTE);
    assert_false(delivery.redelivered);
    subscription_ack(subscription, &delivery);
    subscription_release(subscription);
    receive_numbered(1, MEGABYTE);
    assert_true(delivery.redelivered);
    assert_nothing_comes();
}

static void an_ack_from_an_earlier_connection_is_ignored(void **state)
{
    (void)state;
    fill_queue(QUEUE, 1, 0);
    subscribe(1, 1);
    receive_numbered(0, 0);
    struct delivery stale = delivery;
    subscription_release(subscription);
    receive_numbered(0, 0);
    subscription_ack(subscription, &stale);
    subscription_release(subscription);
    receive_numbered(0, 0);
}

static void a_message_outlasts_twenty_five_outages(void **state)
{
    (void)state;
    fill_queue(QUEUE, 1, 10);
    subscribe(1, 1);
    for (int i = 0; i <= 25; i++) {
        receive_numbered(0, 10);
        subscription_release(subscription);
    }
}

static void each_queue_has_its_own_prefetch(void **state)
{
    (void)state;
    fill_queue(QUEUE, 5, 10);
    fill_queue(OTHER_QUEUE, 5, 10);
    subscribe(2, 2);
    unsigned counts[2] = { 0 };
    for (int i = 0; i < 4; i++) {
        receive();
        assert_body(delivery.body.data, delivery.body.length, counts[delivery.queue]++, 10);
    }
    assert_int_equal(counts[0], 2);
    assert_nothing_comes();
}

static void the_backlog_includes_what_is_prefetched(void **state)
{
    (void)state;
    fill_queue(QUEUE, 3, 3 << 20);
    subscribe(2, 3);
    for (unsigned i = 0; i < 3; i++) {
        assert_in_range(backlog(0), 1, 3 - i);
        receive_numbered(i, 3 << 20);
        subscription_ack(subscription, &delivery);
    }
    assert_int_equal(backlog(0), 0);
    assert_int_equal(backlog(1), 0);
}

static void the_connection_lives_through_long_work(void **state)
{
    (void)state;
    fill_queue(QUEUE, 8, 2 << 20);
    settings.heartbeat_ms = 1000;
    subscribe(1, 8);
    receive_numbered(0, 2 << 20);
    assert_succeeds(wait_ms(4500, (struct waiter){ keep_alive, NULL }, &err));
    for (unsigned i = 1; i < 8; i++) {
        subscription_ack(subscription, &delivery);
        receive_numbered(i, 2 << 20);
        assert_false(delivery.redelivered);
    }
    assert_nothing_comes();
}

static void a_deleted_queue_is_an_outage_and_is_created_again(void **state)
{
    (void)state;
    subscribe(2, 1);
    assert_nothing_comes();
    delete_queue(OTHER_QUEUE);
    assert_fails(subscription_next(subscription, PATIENCE_MS, &delivery, &received, &err), ERROR_TRANSIENT,
                 OTHER_QUEUE);
    assert_int_equal(backlog(1), 0);
    delete_queue(OTHER_QUEUE);
    assert_fails(subscription_backlog(subscription, 1, &(uint64_t){ 0 }, &err), ERROR_TRANSIENT, OTHER_QUEUE);
    assert_nothing_comes();
    assert_empty(OTHER_QUEUE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SUBSCRIPTION_TEST(only_unacknowledged_messages_come_again),
        SUBSCRIPTION_TEST(an_ack_from_an_earlier_connection_is_ignored),
        SUBSCRIPTION_TEST(a_message_outlasts_twenty_five_outages),
        SUBSCRIPTION_TEST(each_queue_has_its_own_prefetch),
        SUBSCRIPTION_TEST(the_backlog_includes_what_is_prefetched),
        SUBSCRIPTION_TEST(the_connection_lives_through_long_work),
        SUBSCRIPTION_TEST(a_deleted_queue_is_an_outage_and_is_created_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

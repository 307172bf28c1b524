#include "tests/unit/test_broker.h"

static struct publisher *new_publisher(int64_t give_up_ms, struct waiter waiter)
{
    return publisher_new(&settings, QUEUE, give_up_ms, waiter);
}

static void assert_bytes(amqp_bytes_t bytes, const char *expected)
{
    assert_int_equal(bytes.len, strlen(expected));
    assert_memory_equal(bytes.bytes, expected, bytes.len);
}

static void messages_of_every_size_arrive_whole_and_in_order(void **state)
{
    (void)state;
    static const size_t sizes[] = { 0, 1, 131064, 131065, MEGABYTE, 7 << 20, 9 << 20, 5 };
    CLEANUP(publisher_freep) struct publisher *publisher = new_publisher(PATIENCE_MS, NO_WAITER);
    for (unsigned i = 0; i < COUNT_OF(sizes); i++)
        assert_succeeds(send_numbered(publisher, i, sizes[i]));
    assert_succeeds(publisher_await_confirms(publisher, &err));
    for (unsigned i = 0; i < COUNT_OF(sizes); i++)
        assert_next_in(QUEUE, i, sizes[i]);
    assert_empty(QUEUE);
}

static void more_messages_than_the_window_holds_arrive_once(void **state)
{
    (void)state;
    settings.queue_type = "classic";
    fill_queue(QUEUE, 1200, 8);
    for (unsigned i = 0; i < 1200; i++)
        assert_next_in(QUEUE, i, 8);
    assert_empty(QUEUE);
}

static void both_queues_are_created_without_a_reachable_delivery_limit(void **state)
{
    (void)state;
    fill_queue(QUEUE, 1, 1);
    assert_empty(ERROR_QUEUE);
    amqp_table_entry_t arguments[] = {
        text_entry("x-queue-type", "quorum"),
        { amqp_cstring_bytes("x-delivery-limit"), { AMQP_FIELD_KIND_I32, .value.i32 = INT32_MAX } },
    };
    declare_queue(QUEUE, TABLE_OF(arguments));
    declare_queue(ERROR_QUEUE, TABLE_OF(arguments));
}

static void a_dead_letter_carries_its_reason(void **state)
{
    (void)state;
    CLEANUP(publisher_freep) struct publisher *publisher = new_publisher(PATIENCE_MS, NO_WAITER);
    struct message letter = { text_of("body"), "17/4", "application/json", "the table is gone" };
    assert_succeeds(publisher_send(publisher, &letter, &err) && publisher_await_confirms(publisher, &err));
    assert_empty(QUEUE);
    amqp_message_t message = { 0 };
    assert_true(fetch(ERROR_QUEUE, &message));
    assert_int_equal(message.properties.delivery_mode, AMQP_DELIVERY_PERSISTENT);
    assert_bytes(message.properties.message_id, "17/4");
    assert_bytes(message.properties.content_type, "application/json");
    amqp_bytes_t reason = amqp_empty_bytes;
    for (int i = 0; i < message.properties.headers.num_entries; i++)
        if (bytes_start_with(message.properties.headers.entries[i].key, "x-feedd-error"))
            reason = message.properties.headers.entries[i].value.value.bytes;
    assert_bytes(reason, "the table is gone");
    amqp_destroy_message(&message);
}

static void a_deleted_queue_is_created_again(void **state)
{
    (void)state;
    CLEANUP(publisher_freep) struct publisher *publisher = new_publisher(PATIENCE_MS, NO_WAITER);
    assert_succeeds(send_numbered(publisher, 0, 10) && publisher_await_confirms(publisher, &err));
    delete_queue(QUEUE);
    assert_succeeds(send_numbered(publisher, 1, MEGABYTE) && send_numbered(publisher, 2, 10) &&
                    publisher_await_confirms(publisher, &err));
    assert_next_in(QUEUE, 1, MEGABYTE);
    assert_next_in(QUEUE, 2, 10);
}

static void declare_queue_for_two(void)
{
    amqp_table_entry_t arguments[] = {
        text_entry("x-queue-type", "classic"),
        text_entry("x-overflow", "reject-publish"),
        { amqp_cstring_bytes("x-max-length"), { AMQP_FIELD_KIND_I32, .value.i32 = 2 } },
    };
    declare_queue(QUEUE, TABLE_OF(arguments));
}

static bool tally_one(void *context, struct error *unused)
{
    (void)unused;
    unsigned *tally = context;
    amqp_message_t message;
    if (fetch(QUEUE, &message)) {
        tally[*(uint8_t *)message.body.bytes]++;
        amqp_destroy_message(&message);
    }
    return true;
}

static void refused_messages_are_sent_again_and_no_others(void **state)
{
    (void)state;
    declare_queue_for_two();
    unsigned tally[12] = { 0 };
    CLEANUP(publisher_freep)
    struct publisher *publisher = new_publisher(PATIENCE_MS, (struct waiter){ tally_one, tally });
    for (unsigned i = 0; i < COUNT_OF(tally); i++)
        assert_succeeds(send_numbered(publisher, i, 1));
    assert_succeeds(publisher_await_confirms(publisher, &err));
    for (int left = 0; left < 2; left++)
        tally_one(tally, NULL);
    for (size_t i = 0; i < COUNT_OF(tally); i++)
        assert_int_equal(tally[i], 1);
}

static void it_gives_up_on_a_queue_that_stays_full(void **state)
{
    (void)state;
    declare_queue_for_two();
    fill_queue(QUEUE, 2, 1);
    CLEANUP(publisher_freep) struct publisher *publisher = new_publisher(1000, NO_WAITER);
    int64_t start = clock_ms();
    assert_fails(send_numbered(publisher, 2, 1) && publisher_await_confirms(publisher, &err), ERROR_FAILED,
                 "gave up after 1 s (give_up_after): the broker refuses messages");
    assert_in_range(clock_ms() - start, 1000, PATIENCE_MS);
    assert_next_in(QUEUE, 0, 1);
    assert_fails(send_numbered(publisher, 3, 1), ERROR_FAILED, "gave up");
}

static void the_waiter_ends_an_endless_wait(void **state)
{
    (void)state;
    declare_queue_for_two();
    fill_queue(QUEUE, 2, 1);
    int64_t deadline = clock_ms() + 300;
    CLEANUP(publisher_freep)
    struct publisher *publisher = new_publisher(0, (struct waiter){ stop_at, &deadline });
    assert_fails(send_numbered(publisher, 2, 1) && publisher_await_confirms(publisher, &err), ERROR_STOPPED,
                 "enough");
}

static void an_overlong_queue_name_is_a_mistake(void **state)
{
    (void)state;
    CLEANUP(freep) char *name = string_format("%0250d", 0);
    CLEANUP(publisher_freep) struct publisher *publisher = publisher_new(&settings, name, 0, NO_WAITER);
    assert_fails(send_numbered(publisher, 0, 1), ERROR_CONFIG, "choose one of 1 to 249 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BROKER_TEST(messages_of_every_size_arrive_whole_and_in_order),
        BROKER_TEST(more_messages_than_the_window_holds_arrive_once),
        BROKER_TEST(both_queues_are_created_without_a_reachable_delivery_limit),
        BROKER_TEST(a_dead_letter_carries_its_reason),
        BROKER_TEST(a_deleted_queue_is_created_again),
        BROKER_TEST(refused_messages_are_sent_again_and_no_others),
        BROKER_TEST(it_gives_up_on_a_queue_that_stays_full),
        BROKER_TEST(the_waiter_ends_an_endless_wait),
        BROKER_TEST(an_overlong_queue_name_is_a_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

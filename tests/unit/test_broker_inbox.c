#include "common/amqp/inbox.h"

#include <setjmp.h>

#undef fail
#include <cmocka.h>

enum { MEGABYTE = 1 << 20 };

/* Every byte of the body is the low byte of the tag. */
static void deliver(struct inbox *inbox, size_t queue, uint64_t tag, size_t size)
{
    CLEANUP(freep) char *body = memset(allocate(size, 1), (uint8_t)tag, size);
    struct error err;
    inbox_begin(inbox, &(struct delivery){ .queue = queue, .tag = tag }, size, NULL);
    assert_true(inbox_add(inbox, (struct text){ body, size / 2 }, &err));
    assert_true(inbox_add(inbox, (struct text){ body, size - size / 2 }, &err));
}

static void take(struct inbox *inbox, struct delivery *delivery, size_t size)
{
    struct error err;
    assert_true(inbox_has_complete(inbox));
    assert_true(inbox_take(inbox, delivery, &err));
    assert_int_equal(delivery->body.length, size);
    assert_int_equal((uint8_t)delivery->body.data[0], (uint8_t)delivery->tag);
    assert_true(memcmp(delivery->body.data, delivery->body.data + 1, size - 1) == 0);
}

static void queues_take_turns_and_an_incomplete_message_waits(void **state)
{
    (void)state;
    CLEANUP(inbox_clear) struct inbox inbox = { 0 };
    static const size_t queues[] = { 2, 2, 2, 0, 0, 5 };
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        deliver(&inbox, queues[i], i, 10);
    inbox_begin(&inbox, &(struct delivery){ .queue = 1 }, 10, NULL);
    assert_int_equal(inbox_count(&inbox, 2), 3);

    struct delivery delivery = { 0 };
    static const uint64_t expected_tags[] = { 3, 0, 5, 4, 1, 2 };
    for (size_t i = 0; i < COUNT_OF(expected_tags); i++) {
        take(&inbox, &delivery, 10);
        assert_int_equal(delivery.tag, expected_tags[i]);
    }
    assert_false(inbox_has_complete(&inbox));
    buffer_free(&delivery.body);
}

static void memory_and_disk_stay_bounded_though_it_never_empties(void **state)
{
    (void)state;
    enum { QUEUES = 12 };
    CLEANUP(inbox_clear) struct inbox inbox = { 0 };
    struct delivery delivery = { 0 };
    for (size_t queue = 0; queue < QUEUES; queue++)
        deliver(&inbox, queue, queue, MEGABYTE);
    for (uint64_t tag = QUEUES; tag < 200; tag++) {
        take(&inbox, &delivery, MEGABYTE);
        deliver(&inbox, delivery.queue, tag, MEGABYTE);
        assert_in_range(inbox.memory_used, 0, 4 * MEGABYTE);
        assert_in_range(inbox.spools[0].file.size + inbox.spools[1].file.size, 1, 64 * MEGABYTE);
    }
    buffer_free(&delivery.body);
}

static void a_spool_that_cannot_be_written_is_an_outage(void **state)
{
    (void)state;
    CLEANUP(inbox_clear) struct inbox inbox = { 0 };
    struct error err;
    setenv("TMPDIR", "/dev/null", true);
    inbox_begin(&inbox, &(struct delivery){ 0 }, 5 << 20, NULL);
    assert_false(inbox_add(&inbox, text_of("start"), &err));
    unsetenv("TMPDIR");
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    assert_non_null(strstr(err.message, "set TMPDIR"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queues_take_turns_and_an_incomplete_message_waits),
        cmocka_unit_test(memory_and_disk_stay_bounded_though_it_never_empties),
        cmocka_unit_test(a_spool_that_cannot_be_written_is_an_outage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

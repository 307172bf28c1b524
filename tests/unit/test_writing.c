/* The parts of writing that need no server: bisection, the write loop, and the order of blocked rows. */
#include "common/apply/unblock.h"
#include "common/base/bisect.h"
#include "common/write/write_loop.h"
#include "tests/unit/test_plugin_resource.h"

enum { ITEMS = 1000 };

struct items {
    bool is_bad[ITEMS];
    size_t next, attempts; /* `next` is the first item that is neither done nor given up */
};

static bool attempt_items(void *context, size_t first, size_t count, struct error *err)
{
    struct items *items = context;
    items->attempts++;
    assert_int_equal(first, items->next);
    err->kind = ERROR_ROW;
    if (memchr(items->is_bad + first, true, count))
        return false;
    items->next += count;
    return true;
}

static bool give_item_up(void *context, size_t item, struct error *err)
{
    (void)err;
    struct items *items = context;
    assert_int_equal(item, items->next++);
    assert_true(items->is_bad[item]);
    return true;
}

static void bisection_takes_each_item_once_and_in_order(void **state)
{
    (void)state;
    static const struct {
        int percent_bad;
        size_t most_attempts;
    } cases[] = { { 0, 1 }, { 1, 200 }, { 30, ITEMS + ITEMS / 10 }, { 100, ITEMS + 10 } };
    for (unsigned i = 0, seed = 1; i < COUNT_OF(cases); i++) {
        struct items items = { 0 };
        for (size_t j = 0; j < ITEMS; j++)
            items.is_bad[j] = rand_r(&seed) % 100 < cases[i].percent_bad;
        assert_true(bisect((struct bisection){ &items, attempt_items, give_item_up }, ITEMS, ITEMS,
                           &(struct error){ 0 }));
        assert_int_equal(items.next, ITEMS);
        assert_in_range(items.attempts, 1, cases[i].most_attempts);
    }
}

static bool meet_outage(void *attempts, size_t first, size_t count, struct error *err)
{
    (void)first, (void)count;
    ++*(int *)attempts;
    err->kind = ERROR_TRANSIENT;
    return false;
}

static void an_outage_is_not_bisected(void **state)
{
    (void)state;
    int attempts = 0;
    assert_false(
        bisect((struct bisection){ &attempts, meet_outage, NULL }, ITEMS, ITEMS, &(struct error){ 0 }));
    assert_int_equal(attempts, 1);
}

/* Counts each rowset as an update, and each row as an insert. */
static bool count_rows(struct writer *writer, struct db *db, struct rowset *rowset, struct outcome *outcome,
                       struct error *err)
{
    (void)writer, (void)db, (void)err;
    outcome->counts.updated++;
    outcome->counts.inserted += (int64_t)rowset->count;
    return true;
}

static void count_refusal(struct outcome *outcome, const struct row *row, const struct fault *fault,
                          bool in_conflict)
{
    (void)fault;
    assert_int_equal(in_conflict, row->hint == ROW_CONTESTED);
    outcome->counts.rejected++;
}

static void the_loop_cuts_rowsets_unless_the_writer_takes_whole_chunks(void **state)
{
    (void)state;
    enum { GOOD_ROWS = 30000 };
    CLEANUP(site_close) struct site site = site_open();
    CLEANUP(resolution_free) struct resolution resolution = site_resolve(&site);
    CLEANUP(buffer_free) struct buffer good = { 0 }, bad = { 0 };
    record_encode(&(struct record){ .fields = (struct text[]){ text_of("1"), text_of("A") } }, 2, &good);
    record_encode(&(struct record){ .fields = (struct text[]){ text_of("much"), text_of("B") } }, 2, &bad);
    for (int is_whole = 0; is_whole < 2; is_whole++) {
        struct error err;
        struct writer writer = { .write = count_rows, .takes_whole_chunks = is_whole };
        CLEANUP(write_loop_free)
        struct write_loop loop = { { .refuse = count_refusal }, &writer, .converter = resolution.converter };
        assert_true(write_loop_add(&loop, buffer_text(&bad), ROW_UNKNOWN, &err));
        assert_true(write_loop_add(&loop, buffer_text(&good), ROW_CONTESTED, &err));
        for (int i = 0; i < GOOD_ROWS; i++)
            assert_true(write_loop_add(&loop, buffer_text(&good), ROW_NEW, &err));
        assert_true(write_loop_flush(&loop, &err));
        assert_int_equal(loop.outcome.counts.inserted, GOOD_ROWS);
        assert_int_equal(loop.outcome.counts.rejected, 2);
        assert_int_equal(loop.outcome.counts.updated, is_whole ? 1 : 2);
    }
}

static bool note_order(void *order, struct blocked_row *const *rows, size_t count, bool ring,
                       struct error *err)
{
    (void)err;
    for (size_t i = 0; i < count; i++)
        buffer_printf(order, ring ? "(%d)" : "%d", (int)rows[i]->ordinal);
    return true;
}

static void a_row_comes_after_the_one_that_makes_way_for_it(void **state)
{
    (void)state;
    /* 1 waits for 2, and that for 3, which is free. 4 and 5 swap, and 6 waits for them. 7 waits for a row
     * that stays. */
    static const int holders[] = { 2, 3, 0, 5, 4, 4, 99 };
    struct blocked_row rows[COUNT_OF(holders)];
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        rows[i] = (struct blocked_row){ i + 1, (int64_t)i + 1, .holder = holders[i] };
    CLEANUP(buffer_free) struct buffer order = { 0 };
    assert_true(order_blocked_rows(rows, COUNT_OF(rows), note_order, &order, &(struct error){ 0 }));
    assert_string_equal(buffer_string(&order), "321(5)(4)6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bisection_takes_each_item_once_and_in_order),
        cmocka_unit_test(an_outage_is_not_bisected),
        cmocka_unit_test(the_loop_cuts_rowsets_unless_the_writer_takes_whole_chunks),
        cmocka_unit_test(a_row_comes_after_the_one_that_makes_way_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

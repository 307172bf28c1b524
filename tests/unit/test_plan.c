#include "producer/plan/plan.h"
#include "tests/unit/test_plugin_resource.h"

enum { KEYS = 50, ROWS = 300, BAD = -1 };

/* Random feeds, against a model that simply keeps each key's last row. */
static void the_last_row_for_a_key_decides(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 20; seed++) {
        int keys[ROWS], prices[ROWS], last[KEYS];
        unsigned draws = seed;
        CLEANUP(buffer_free) struct buffer csv = { 0 };
        buffer_printf(&csv, "code,price\n");
        for (int i = 0; i < ROWS; i++) {
            keys[i] = rand_r(&draws) % KEYS;
            prices[i] = rand_r(&draws) % 4 - 1;
            last[keys[i]] = i;
            buffer_printf(&csv, prices[i] == BAD ? "K%d,much\n" : "K%d,%d\n", keys[i], prices[i]);
        }
        CLEANUP(site_close) struct site site = site_open();
        struct feed_settings feed = { .content = buffer_text(&csv), .format = "csv" };
        struct plan_request request = { site.resource, &feed, site.table, .is_dry_run = true };
        CLEANUP(plan_free) struct plan plan;
        assert_true(plan_build(&plan, &request, &(struct error){ 0 }));

        int64_t conflicts = 0, to_send = 0;
        for (int i = 0; i < ROWS; i++) {
            bool is_last = last[keys[i]] == i;
            enum entry_state expected = !is_last           ? ENTRY_SUPERSEDED
                                        : prices[i] == BAD ? ENTRY_REJECTED
                                                           : ENTRY_UNKNOWN;
            assert_int_equal(plan.index.entries[i].state, expected);
            conflicts += prices[i] != prices[last[keys[i]]];
            to_send += expected == ENTRY_UNKNOWN;
        }
        assert_int_equal(plan.counts.read, ROWS);
        assert_int_equal(plan.to_send, to_send);
        assert_int_equal(plan.conflicts, conflicts);
    }
}

static void note_match(void *context, struct entry *entry, const struct fingerprint *stored)
{
    (void)context;
    entry->state = entry->fingerprint.values == stored->values ? ENTRY_UNCHANGED : ENTRY_NEW;
}

static void the_index_matches_by_key_and_tells_values_apart(void **state)
{
    (void)state;
    static const char *const feed[] = { "A1", "B1", "C1" }, *const table[] = { "A1", "B2", "D1" };
    CLEANUP(index_free) struct index index = { 0 };
    struct fingerprint stored[COUNT_OF(table)];
    for (size_t i = 0; i < COUNT_OF(feed); i++) {
        *APPEND(index.entries, index.count) =
            (struct entry){ fingerprint_of(text_of(feed[i]), 1, 5), .has_key = true };
        stored[i] = fingerprint_of(text_of(table[i]), 1, 5);
    }
    index_build(&index);
    index_match(&index, stored, COUNT_OF(stored), note_match, NULL);
    assert_int_equal(index.entries[0].state, ENTRY_UNCHANGED);
    assert_int_equal(index.entries[1].state, ENTRY_NEW);
    assert_int_equal(index.entries[2].state, ENTRY_UNKNOWN);
    assert_false(index_has(&index, &stored[2]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_row_for_a_key_decides),
        cmocka_unit_test(the_index_matches_by_key_and_tells_values_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Whatever line the quick way takes, libcsv gives the same cells. */
#include "common/read/csv/simple.h"
#include "common/read/feed.h"

#include <csv.h>
#include <setjmp.h>

#include <cmocka.h>

struct comparison {
    const struct tabular_row *row;
    size_t count;
};

static void compare_cell(void *data, size_t length, void *context)
{
    struct comparison *comparison = context;
    assert_true(comparison->count < comparison->row->count);
    struct text cell = comparison->row->cells[comparison->count++];
    assert_int_equal(cell.length, length);
    if (length)
        assert_memory_equal(cell.data, data, length);
}

static void agrees_with_libcsv(void **state)
{
    (void)state;
    static const char alphabet[] = "ab,,\t \"\"\0";
    static struct text cells[FEED_MAX_FIELDS];
    unsigned seed = 1;
    size_t taken = 0, quoted = 0;
    for (int round = 0; round < 200000; round++) {
        char line[12];
        size_t length = (size_t)rand_r(&seed) % sizeof line;
        for (size_t i = 0; i < length; i++)
            line[i] = alphabet[(size_t)rand_r(&seed) % (sizeof alphabet - 1)];
        struct dialect dialect = { .delimiter = round % 2 ? ',' : '\t', .quote = '"' };
        struct tabular_row row = { .cells = cells };
        if (!split_simple_line(dialect, (struct text){ line, length }, &row))
            continue;
        struct comparison comparison = { .row = &row };
        struct csv_parser parser;
        csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
        csv_set_delim(&parser, (unsigned char)dialect.delimiter);
        assert_int_equal(csv_parse(&parser, line, length, compare_cell, NULL, &comparison), length);
        assert_int_equal(csv_fini(&parser, compare_cell, NULL, &comparison), 0);
        csv_free(&parser);
        assert_int_equal(comparison.count, row.count);
        taken++;
        quoted += memchr(line, '"', length) != NULL;
    }
    assert_true(taken > 50000 && quoted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_libcsv) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "common/chunk/chunk.h"

#include <setjmp.h>

#undef fail
#include <cmocka.h>

/* Such chunks wait in queues and in feedd.chunk across an upgrade, so these bytes must never change. */
/* clang-format off */
static const char format_1[] =
    "feedd\0" "\0\x01"
    "\0\0\0\0\0\0\0\x11" "\xfe\xdc\xba\x98\x76\x54\x32\x10"
    "\0\0\0\x03" "\0\0\0\x02"
    "\x0a\x8f\xcd\x7d\x5a\x26\xd2\x45" "\x88\x4e\x3e\x23\x3b\x8b\xed\xf4"
    "\x01" "\0\0\0\x0b" "\x00" "\x02" "\x00" "\x04" "A-1" "\x04" "9.5"
    "\x02" "\0\0\0\x0c" "\xac\x02" "\xf0\xa2\x04" "\x05" "torn" "\x01" "\x00";
/* clang-format on */
enum { CHUNK_BYTES = sizeof format_1 - 1, HEADER_BYTES = 48, FORMAT_AT = 6, FIELDS = 2, ROWS = 2 };

static const struct chunk_header its_header = { { 17, 0xfedcba9876543210 }, .number = 3, .row_count = ROWS };
static const enum row_hint its_hints[ROWS] = { ROW_NEW, ROW_CONTESTED };
static const struct record its_records[ROWS] = {
    { 0, 2, { 0 }, (struct text[]){ { "A-1", 3 }, { "9.5", 3 } } },
    { 300, 70000, { "torn", 4 }, (struct text[]){ { "", 0 }, { 0 } } },
};

static void assert_same_text(struct text actual, struct text expected)
{
    assert_int_equal(actual.data != NULL, expected.data != NULL);
    assert_int_equal(actual.length, expected.length);
    assert_memory_equal(actual.data, expected.data, expected.length);
}

static void assert_decodes_to(struct text encoded, const struct record *expected)
{
    struct record record = { .fields = (struct text[FIELDS]){ { 0 } } };
    assert_true(record_decode(encoded, FIELDS, &record));
    assert_int_equal(record.ordinal, expected->ordinal);
    assert_int_equal(record.line, expected->line);
    assert_same_text(record.problem, expected->problem);
    for (size_t i = 0; i < FIELDS; i++)
        assert_same_text(record.fields[i], expected->fields[i]);
}

static void build(struct buffer *chunk, struct chunk_header header)
{
    chunk_begin(chunk);
    for (size_t i = 0; i < ROWS; i++) {
        CLEANUP(buffer_free) struct buffer encoded = { 0 };
        record_encode(&its_records[i], FIELDS, &encoded);
        chunk_add(chunk, its_hints[i], buffer_text(&encoded));
    }
    chunk_finish(chunk, &header);
}

static enum { BAD_HEADER, BAD_ROWS, SOUND } examine(struct text chunk)
{
    struct error err;
    if (!chunk_read_header(chunk, &(struct chunk_header){ 0 }, &err))
        return BAD_HEADER;
    return chunk_open_rows(chunk, &(struct text){ 0 }, &err) ? SOUND : BAD_ROWS;
}

static void format_1_decodes(void **state)
{
    (void)state;
    struct text chunk = { format_1, CHUNK_BYTES }, rows, encoded;
    struct chunk_header header;
    struct error err;
    enum row_hint hint;
    assert_true(chunk_read_header(chunk, &header, &err));
    assert_memory_equal(&header, &its_header, sizeof header);
    assert_true(chunk_open_rows(chunk, &rows, &err));
    for (size_t i = 0; i < ROWS; i++) {
        assert_true(chunk_next_row(&rows, &hint, &encoded));
        assert_int_equal(hint, its_hints[i]);
        assert_decodes_to(encoded, &its_records[i]);
    }
    assert_false(chunk_next_row(&rows, &hint, &encoded));
}

static void format_1_is_what_is_written(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer chunk = { 0 };
    build(&chunk, its_header);
    assert_same_text(buffer_text(&chunk), (struct text){ format_1, CHUNK_BYTES });
}

static void damage_anywhere_is_noticed_and_in_the_rows_spares_the_header(void **state)
{
    (void)state;
    for (size_t at = 0; at < CHUNK_BYTES; at++) {
        int expected = at < HEADER_BYTES ? BAD_HEADER : BAD_ROWS;
        assert_int_equal(examine((struct text){ format_1, at }), expected);
        for (int bit = 0; bit < 8; bit++) {
            uint8_t flipped[CHUNK_BYTES];
            memcpy(flipped, format_1, CHUNK_BYTES);
            flipped[at] ^= 1 << bit;
            assert_int_equal(examine((struct text){ (char *)flipped, CHUNK_BYTES }), expected);
        }
    }
}

static void valid_checksums_do_not_excuse_a_wrong_header(void **state)
{
    (void)state;
    static const struct {
        uint32_t number, row_count;
        int expected;
    } cases[] = {
        { INT32_MAX, ROWS, SOUND }, { 0, ROWS, BAD_HEADER },   { 1U << 31, ROWS, BAD_HEADER },
        { 1, ROWS - 1, BAD_ROWS },  { 1, ROWS + 1, BAD_ROWS },
    };
    CLEANUP(buffer_free) struct buffer chunk = { 0 };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        build(&chunk, (struct chunk_header){ its_header.run, cases[i].number, cases[i].row_count });
        assert_int_equal(examine(buffer_text(&chunk)), cases[i].expected);
    }
}

static void a_later_format_asks_for_an_upgrade(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer chunk = { 0 };
    struct error err;
    build(&chunk, its_header);
    store_u16(chunk.data + FORMAT_AT, CHUNK_FORMAT + 1);
    assert_false(chunk_read_header(buffer_text(&chunk), &(struct chunk_header){ 0 }, &err));
    assert_non_null(strstr(err.message, "upgrade consumers"));
}

static void a_record_keeps_the_largest_numbers_and_any_bytes(void **state)
{
    (void)state;
    static const char zeros[1 << 14];
    struct record record = {
        UINT64_MAX, 1ULL << 63, { "\xff", 1 }, (struct text[]){ { zeros, sizeof zeros }, { zeros, 127 } }
    };
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    record_encode(&record, FIELDS, &encoded);
    assert_decodes_to(buffer_text(&encoded), &record);
}

static void a_record_must_be_whole_and_have_the_expected_fields(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    struct record record = { .fields = (struct text[FIELDS + 1]){ { 0 } } };
    record_encode(&its_records[0], FIELDS, &encoded);
    assert_false(record_decode(buffer_text(&encoded), FIELDS - 1, &record));
    assert_false(record_decode(buffer_text(&encoded), FIELDS + 1, &record));
    for (struct text cut = { encoded.data, 0 }; cut.length < encoded.length; cut.length++) {
        assert_false(record_decode(cut, FIELDS, &record));
        assert_false(record_take(&cut, &(struct text){ 0 }));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_1_decodes),
        cmocka_unit_test(format_1_is_what_is_written),
        cmocka_unit_test(damage_anywhere_is_noticed_and_in_the_rows_spares_the_header),
        cmocka_unit_test(valid_checksums_do_not_excuse_a_wrong_header),
        cmocka_unit_test(a_later_format_asks_for_an_upgrade),
        cmocka_unit_test(a_record_keeps_the_largest_numbers_and_any_bytes),
        cmocka_unit_test(a_record_must_be_whole_and_have_the_expected_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

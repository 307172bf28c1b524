/*
 * Decodes any bytes as a chunk, and again as the rows of a chunk with valid checksums. For that, the first
 * byte is the count of rows and the second the count of fields.
 */
#include "common/chunk/chunk.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_FIELDS = 7 };

static bool same_text(struct text a, struct text b)
{
    return !a.data == !b.data && a.length == b.length && (!a.data || memcmp(a.data, b.data, a.length) == 0);
}

/* Without spare room behind it, the sanitizer sees a read past the end. */
static char *exact_copy(struct text text)
{
    return memcpy(malloc(text.length), text.data, text.length);
}

/* Whatever decodes must survive being encoded and decoded again. */
static void check_record(struct text encoded, size_t field_count)
{
    CLEANUP(freep) char *copy = exact_copy(encoded);
    struct text fields[MOST_FIELDS], fields_again[MOST_FIELDS];
    struct record record = { .fields = fields }, again = { .fields = fields_again };
    if (!record_decode((struct text){ copy, encoded.length }, field_count, &record))
        return;
    CLEANUP(buffer_free) struct buffer bytes = { 0 };
    record_encode(&record, field_count, &bytes);
    bool decoded = record_decode(buffer_text(&bytes), field_count, &again);
    assert(decoded && bytes.length <= encoded.length);
    assert(again.ordinal == record.ordinal && again.line == record.line);
    assert(same_text(again.problem, record.problem));
    for (size_t i = 0; i < field_count; i++)
        assert(same_text(fields_again[i], fields[i]));
}

static void check_chunk(struct text chunk, size_t field_count)
{
    struct chunk_header header;
    struct text rows, encoded;
    struct error err = { 0 };
    if (!chunk_read_header(chunk, &header, &err) || !chunk_open_rows(chunk, &rows, &err)) {
        assert(err.kind == ERROR_FAILED);
        return;
    }
    uint32_t count = 0;
    for (enum row_hint hint; chunk_next_row(&rows, &hint, &encoded); count++) {
        assert(hint <= ROW_CONTESTED);
        check_record(encoded, field_count);
    }
    assert(header.number > 0 && count == header.row_count && !rows.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct text input = { (const char *)data, size };
    size_t field_count = data[1] % (MOST_FIELDS + 1);
    check_chunk(input, field_count);
    check_record(input, field_count);

    CLEANUP(buffer_free) struct buffer sealed = { 0 };
    chunk_begin(&sealed);
    buffer_add(&sealed, data + 2, size - 2);
    chunk_finish(&sealed, &(struct chunk_header){ .number = 1, .row_count = data[0] });
    CLEANUP(freep) char *copy = exact_copy(buffer_text(&sealed));
    check_chunk((struct text){ copy, sealed.length }, field_count);
    return 0;
}

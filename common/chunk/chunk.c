#include "common/chunk/chunk.h"

#include <xxhash.h>

static const char magic[6] = "feedd";

/* Offsets in the header, which starts with `magic`. */
enum {
    FORMAT_AT = 6,
    RUN_AT = 8,
    TOKEN_AT = 16,
    NUMBER_AT = 24,
    ROW_COUNT_AT = 28,
    ROWS_HASH_AT = 32,
    HEADER_HASH_AT = 40,
    HEADER_BYTES = 48,
};

void chunk_begin(struct buffer *chunk)
{
    chunk->length = 0;
    buffer_add(chunk, (char[HEADER_BYTES]){ 0 }, HEADER_BYTES);
}

void chunk_add(struct buffer *chunk, enum row_hint hint, struct text encoded_record)
{
    buffer_add_byte(chunk, hint);
    buffer_add_text(chunk, encoded_record);
}

void chunk_finish(struct buffer *chunk, const struct chunk_header *header)
{
    char *at = chunk->data;
    memcpy(at, magic, sizeof magic);
    store_u16(at + FORMAT_AT, CHUNK_FORMAT);
    store_u64(at + RUN_AT, (uint64_t)header->run.number);
    store_u64(at + TOKEN_AT, header->run.token);
    store_u32(at + NUMBER_AT, header->number);
    store_u32(at + ROW_COUNT_AT, header->row_count);
    store_u64(at + ROWS_HASH_AT, XXH3_64bits(at + HEADER_BYTES, chunk->length - HEADER_BYTES));
    store_u64(at + HEADER_HASH_AT, XXH3_64bits(at, HEADER_HASH_AT));
}

bool chunk_read_header(struct text chunk, struct chunk_header *header, struct error *err)
{
    const char *at = chunk.data;
    if (chunk.length < HEADER_BYTES || memcmp(at, magic, sizeof magic) != 0)
        return fail(err, ERROR_FAILED, "the message is not a chunk from feedd-producer");
    if (load_u16(at + FORMAT_AT) != CHUNK_FORMAT)
        return fail(err, ERROR_FAILED,
                    "the chunk has format %u and this consumer reads %d; upgrade consumers first",
                    load_u16(at + FORMAT_AT), CHUNK_FORMAT);
    *header = (struct chunk_header){
        .run = { (int64_t)load_u64(at + RUN_AT), load_u64(at + TOKEN_AT) },
        .number = load_u32(at + NUMBER_AT),
        .row_count = load_u32(at + ROW_COUNT_AT),
    };
    if (load_u64(at + HEADER_HASH_AT) != XXH3_64bits(at, HEADER_HASH_AT) || !header->number ||
        header->number > INT32_MAX)
        return fail(err, ERROR_FAILED, "the chunk's header is damaged; run the import again");
    return true;
}

bool chunk_next_row(struct text *rows, enum row_hint *hint, struct text *encoded_record)
{
    if (!rows->length || (uint8_t)rows->data[0] > ROW_CONTESTED)
        return false;
    struct text rest = { rows->data + 1, rows->length - 1 };
    if (!record_take(&rest, encoded_record))
        return false;
    *hint = (enum row_hint)rows->data[0];
    *rows = rest;
    return true;
}

static bool has_row_count(struct text rows, uint32_t count)
{
    enum row_hint hint;
    struct text record;
    for (; count; count--)
        if (!chunk_next_row(&rows, &hint, &record))
            return false;
    return rows.length == 0;
}

bool chunk_open_rows(struct text chunk, struct text *rows, struct error *err)
{
    *rows = (struct text){ chunk.data + HEADER_BYTES, chunk.length - HEADER_BYTES };
    if (load_u64(chunk.data + ROWS_HASH_AT) != XXH3_64bits(rows->data, rows->length) ||
        !has_row_count(*rows, load_u32(chunk.data + ROW_COUNT_AT)))
        return fail(err, ERROR_FAILED, "the chunk is damaged (its checksum differs); run the import again");
    return true;
}

char *chunk_id_prefix(struct run_id run)
{
    return string_format("feedd-%016llx-run-%lld-chunk-", (unsigned long long)run.token,
                         (long long)run.number);
}

bool chunk_is_meant(struct text message)
{
    return message.length >= sizeof magic && memcmp(message.data, magic, sizeof magic) == 0;
}

char *chunk_id(struct text message)
{
    struct chunk_header header;
    if (!chunk_read_header(message, &header, &(struct error){ 0 }))
        return NULL;
    CLEANUP(freep) char *prefix = chunk_id_prefix(header.run);
    return string_format("%s%u", prefix, header.number);
}

/*
 * The message that carries rows from a producer to a consumer. docs/architecture.md gives its layout.
 *
 * To write one, call chunk_begin, chunk_add for each row, and chunk_finish. To read one, call
 * chunk_read_header, chunk_open_rows, and chunk_next_row for each row; the results point into the message. A
 * message that is damaged or is no chunk gives an ERROR_FAILED.
 */
#pragma once

#include "common/base/error.h"
#include "common/chunk/record.h"

#define CHUNK_CONTENT_TYPE "application/vnd.feedd.chunk"
enum { CHUNK_FORMAT = 1, CHUNK_TARGET_BYTES = 1 << 20 };

/* The random token tells apart runs of different databases that have the same number. */
struct run_id {
    int64_t number;
    uint64_t token;
};

struct chunk_header {
    struct run_id run;
    uint32_t number; /* from 1 */
    uint32_t row_count;
};

/* What the producer knows of a row. Only speed depends on ROW_NEW being right. */
enum row_hint {
    ROW_UNKNOWN,
    ROW_NEW,
    ROW_CONTESTED, /* an earlier row claims the same unique value, so this one is deferred */
};

void chunk_begin(struct buffer *chunk);
void chunk_add(struct buffer *chunk, enum row_hint hint, struct text encoded_record);
void chunk_finish(struct buffer *chunk, const struct chunk_header *header);

/* Whether a message starts like a chunk. It may still be damaged. */
bool chunk_is_meant(struct text message);

/* The header has a checksum of its own, so a chunk with damaged rows can still be traced to its run. */
MUST_CHECK bool chunk_read_header(struct text chunk, struct chunk_header *header, struct error *err);

/* Verifies the rows of a chunk whose header has been read, and yields them for chunk_next_row. */
MUST_CHECK bool chunk_open_rows(struct text chunk, struct text *rows, struct error *err);

/* Takes the next row off the front of `rows`. False at the end. */
bool chunk_next_row(struct text *rows, enum row_hint *hint, struct text *encoded_record);

/* A chunk's message id is this prefix, unique to its run, and then its number. The caller frees it. */
char *chunk_id_prefix(struct run_id run);

/* The id under which a chunk is published again; NULL if the message is no chunk. The caller frees it. */
char *chunk_id(struct text message);

/*
 * The CSV of a run's rejects, which feeddctl writes and a person corrects. It is read as what it is, whatever
 * the resource's own format and encoding.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/read/reader.h"

/* Its first three columns; the rest are the feed's fields. */
#define CORRECTIONS_LINE "feedd_line"
#define CORRECTIONS_COLUMN "feedd_column"
#define CORRECTIONS_ERROR "feedd_error (run %lld)"

/* Appends a cell's text, after an apostrophe if a spreadsheet would run it as a formula or change it. */
void corrections_guard(struct text value, struct buffer *out);

/* `start` is the beginning of a feed, after any byte-order mark. */
bool corrections_recognize(struct text start);

extern const struct reader corrections_reader;

/* For a file that was saved in another format: `read` sends all its columns, and `sink` gets the feed's. */
MUST_CHECK bool corrections_read(bool (*read)(void *file, const struct feed_sink *sink, struct error *err),
                                 void *file, const struct feed_sink *sink, struct error *err);

/* Ends a broken row's error with a digest of its values: in the CSV they look whole, even if they slipped. */
void corrections_seal(const struct text *fields, size_t count, struct buffer *out);

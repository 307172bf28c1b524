/*
 * The file of a run's rejects, which feeddctl writes as CSV and a person corrects and imports again. It is
 * recognised by its first column, whatever the resource's own format and encoding. Reading it drops feedd's
 * own columns and undoes what protected the values from a spreadsheet.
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

/*
 * For a file of rejects in another format than CSV. Calls `read`, which must send all of the file's columns
 * to the sink that it is given; `sink` then gets only the feed's fields.
 */
MUST_CHECK bool corrections_read(bool (*read)(void *file, const struct feed_sink *sink, struct error *err),
                                 void *file, const struct feed_sink *sink, struct error *err);

/*
 * Appends a digest of a broken row's values to its error. In the file of rejects, such a row looks whole
 * even if its values are in the wrong columns. If the digest still fits on import, nobody has corrected the
 * row, and it is rejected again.
 */
void corrections_seal(const struct text *fields, size_t count, struct buffer *out);

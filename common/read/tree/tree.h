/*
 * Reads a feed that is a nested document, whatever its syntax. A format supplies only a parser that reports
 * names and values to a walk (walk.h). The rest is shared:
 * - paths.h lists every path that occurs in the document;
 * - records.h chooses the path of the records, and lookalikes.h checks that none lie elsewhere;
 * - fields.h offers the paths within a record to the sink as its fields;
 * - tape.h keeps the wanted parts of one record, from which selector.h and render.h make the values.
 */
#pragma once

#include "common/read/reader.h"
#include "common/read/tree/walk.h"

#define FEED_IS_EMPTY "the feed is empty; check its export or download"

struct syntax {
    const char *format;
    const char *records; /* where the format itself says so, or NULL */
    /* Reports the whole text to the walk, or stops when the walk does. The outcome is the walk's `state`. */
    void (*parse)(struct decoder *decoder, struct walk *walk);
};

/* Does the work of a reader's `read`. It may call `parse` several times, each time from the start. */
MUST_CHECK bool tree_read(const struct syntax *syntax, struct decoder *decoder,
                          const struct feed_settings *settings, const struct feed_sink *sink,
                          struct error *err);

/* Reads more text behind what is unread. False if that failed the walk. */
bool tree_fill(struct decoder *decoder, struct walk *walk);

static inline uint64_t count_line_ends(const char *at, const char *end)
{
    uint64_t count = 0;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

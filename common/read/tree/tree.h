/* Reads a feed that is a tree, whatever its syntax. */
#pragma once

#include "common/read/reader.h"
#include "common/read/tree/walk.h"

#define FEED_IS_EMPTY "the feed is empty; check its export or download"

struct syntax {
    const char *format;
    const char *records; /* where the format itself says so, or NULL */
    /* Tells the walk of the whole text, unless that stops it. The outcome is the walk's state. */
    void (*parse)(struct decoder *decoder, struct walk *walk);
};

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

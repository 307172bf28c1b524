/*
 * The texts that cells refer to by number. They may be most of the workbook, so they are kept in a spool,
 * with a cache of recently used pages. Not safe for threads, as even getting a string changes the cache.
 */
#pragma once

#include "common/base/spool.h"
#include "common/read/xlsx/part.h"

/* A zeroed one is empty and ready. */
struct shared_strings {
    struct spool spool;
    uint32_t *ends; /* of each string in the spool */
    size_t count;
    struct spool_page *pages; /* the recently used */
};

MUST_CHECK bool shared_strings_read(struct package *package, const char *path, struct shared_strings *strings,
                                    struct error *err);

/* Appends the string, whose index is below `count`. */
MUST_CHECK bool shared_strings_get(struct shared_strings *strings, size_t index, struct buffer *out,
                                   struct error *err);
void shared_strings_free(struct shared_strings *strings);

/* A nameless file in $TMPDIR (else /var/tmp) for what would not fit in memory. It ends with the process. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* A zeroed one is empty and ready; the file is made on the first write. */
struct spool {
    bool open;
    int fd;
    uint64_t size;
};

MUST_CHECK bool spool_append(struct spool *spool, struct text bytes, struct error *err);

/* Replaces the content of `out` with exactly `length` bytes from `offset`. */
MUST_CHECK bool spool_read(const struct spool *spool, uint64_t offset, size_t length, struct buffer *out,
                           struct error *err);

/* Leaves it empty and ready again. */
void spool_free(struct spool *spool);

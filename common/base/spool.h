/*
 * A temporary file in $TMPDIR (else /var/tmp) for data that would not fit in memory. It is unlinked at once,
 * so even a crash leaves nothing behind. Every failure is an ERROR_FAILED.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* A zeroed spool is empty and ready; the file is created by the first spool_append. */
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

/* Where a feed's bytes come from: a file, a FIFO or standard input. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/wait.h"

struct source;

/* What messages call it. */
const char *source_name(const char *path);

MUST_CHECK bool source_check(const char *path, struct error *err);
MUST_CHECK struct source *source_open(const char *path, struct waiter waiter, struct error *err);

/* Appends one block to `out`, or sets `*ended`. */
MUST_CHECK bool source_read(struct source *source, struct buffer *out, bool *ended, struct error *err);

/*
 * For a reader that may go through the bytes twice, or jump about in them. Call source_keep before more than
 * the first megabyte has been read; what is not a plain file is then kept in a spool.
 */
MUST_CHECK bool source_keep(struct source *source, struct error *err);
MUST_CHECK bool source_rewind(struct source *source, struct error *err);

/* All of its bytes as a seekable file, which stays the source's. */
MUST_CHECK bool source_file(struct source *source, int *fd, struct error *err);

/* False if what was read may be a mixture of two versions. */
MUST_CHECK bool source_unchanged(const struct source *source, struct error *err);

void source_close(struct source *source);
DEFINE_CLEANUP(struct source *, source_close)

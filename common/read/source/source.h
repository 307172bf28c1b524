/*
 * A feed's bytes, wherever they come from: read in blocks, and again from the start if a reader asks.
 *
 * A source wraps a supply (below): a file, a command, or the unpacking of another source. Closing the
 * outermost closes them all. A source belongs to one thread. Its errors do not name it, so the caller adds
 * the name.
 */
#pragma once

#include "common/base/spool.h"
#include "common/base/wait.h"

/* A block is small enough to be still in the processor's cache when it is parsed. */
enum { SOURCE_BLOCK_BYTES = 128 << 10, SOURCE_MAX_GIB = 100 };

/* Real feeds shrink to a tenth, or a hundredth at best. Small ones are harmless however they shrink. */
enum { SOURCE_MOST_EXPANSION = 500, SOURCE_HARMLESS_MIB = 128 };

#define ZIP_SIGNATURE "PK\x03\x04"

struct source;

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

/* Replaces `out` with at least the first `length` bytes, if there are so many. Only before any reading. */
MUST_CHECK bool source_peek(struct source *source, size_t length, struct buffer *out, struct error *err);

/* Appends what is left to `spool`, or drops it if that is NULL. Stops early once past `most_bytes`. */
MUST_CHECK bool source_copy(struct source *source, struct spool *spool, uint64_t most_bytes,
                            struct error *err);

/* Reads what is left, because a checksum or an exit status comes only at the end. */
MUST_CHECK bool source_finish(struct source *source, struct error *err);

/* False if what was read may be a mixture of two versions. */
MUST_CHECK bool source_unchanged(const struct source *source, struct error *err);

/* After reading only a part: an archive is read on to its checksum. False too if a read has failed. */
MUST_CHECK bool source_verify(struct source *source, struct error *err);

/* Fails if `packed` may not grow to this size. An unpacked source checks that itself as it is read. */
MUST_CHECK bool source_check_expansion(const struct source *packed, uint64_t unpacked_size,
                                       struct error *err);

/* How many bytes it is known to have, so far. */
uint64_t source_size(const struct source *source);

void source_close(struct source *source);
DEFINE_CLEANUP(struct source *, source_close)

/* What makes a source: a file, a command, a download, or the unpacking of another source. */
struct supply {
    void *state;
    /* As source_read. NULL if all the bytes are in `fd`, a regular file. */
    bool (*read)(void *state, struct buffer *out, bool *ended, struct error *err);
    int fd;
    void (*close)(void *state);
    struct source *packed; /* the source that this one unpacks, and now owns; or NULL */
};

/* Takes over the supply, and closes it with the source. */
struct source *source_new(struct supply supply, struct waiter waiter);

/* A part of a file that stays the caller's, does not change, and may be read by other threads meanwhile. */
struct source *source_of_range(int fd, uint64_t start, uint64_t length, struct waiter waiter);

/* As source_read, from a pipe or the like. */
MUST_CHECK bool source_read_pipe(int fd, struct waiter waiter, struct buffer *out, bool *ended,
                                 struct error *err);

/* Says what the errno `cause` means for a file that is to be read, and returns false. */
bool source_fail_to_read(int cause, struct error *err);

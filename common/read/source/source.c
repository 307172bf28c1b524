#include "common/read/source/source.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_REMEMBERED_BYTES = 4 << 20 };

struct source {
    struct supply supply;
    struct waiter waiter;
    struct stat when_opened; /* of a plain file */
    uint64_t position, size, range_start;
    bool is_range, is_kept, supply_ended, has_failed;
    struct buffer start; /* the first bytes, so that source_keep can still be called after reading some */
    struct spool kept;
};

static bool is_plain(const struct source *source)
{
    return !source->supply.read;
}

bool source_fail_to_read(int cause, struct error *err)
{
    switch (cause) {
    case ENOENT:
    case ENOTDIR:
        return fail(err, ERROR_FAILED, "no such file; check the path, and that the feed has been delivered");
    case EACCES:
        return fail(err, ERROR_FAILED, "permission denied; let user %u read the file and enter its folders",
                    (unsigned)geteuid());
    case EISDIR:
        return fail(err, ERROR_FAILED, "this is a folder; name the feed's file in it");
    default:
        return fail(err, ERROR_FAILED, "cannot be read (%s); check the path and the storage behind it",
                    strerror(cause));
    }
}

struct source *source_new(struct supply supply, struct waiter waiter)
{
    struct source *source = allocate(1, sizeof *source);
    source->supply = supply;
    source->waiter = waiter;
    if (is_plain(source) && fstat(supply.fd, &source->when_opened) == 0)
        source->size = (uint64_t)source->when_opened.st_size;
    return source;
}

struct source *source_of_range(int fd, uint64_t start, uint64_t length, struct waiter waiter)
{
    struct source *source = source_new((struct supply){ .fd = fd, .close = free }, waiter);
    source->is_range = true;
    source->range_start = start;
    source->size = length;
    return source;
}

bool source_read_pipe(int fd, struct waiter waiter, struct buffer *out, bool *ended, struct error *err)
{
    for (;;) {
        if (wait_for_fd(fd, POLLIN, -1, waiter, err) != WAIT_READY)
            return false;
        ssize_t length = read(fd, buffer_room(out, SOURCE_BLOCK_BYTES), SOURCE_BLOCK_BYTES);
        if (length >= 0) {
            out->length += (size_t)length;
            *ended = length == 0;
            return true;
        }
        if (errno != EAGAIN && errno != EINTR)
            return source_fail_to_read(errno, err);
    }
}

static bool read_file(struct source *source, int fd, struct buffer *out, struct error *err)
{
    size_t wanted =
        source->is_range ? MIN(SOURCE_BLOCK_BYTES, source->size - source->position) : SOURCE_BLOCK_BYTES;
    ssize_t length = pread(fd, buffer_room(out, SOURCE_BLOCK_BYTES), wanted,
                           (off_t)(source->range_start + source->position));
    out->length += (size_t)MAX(length, 0);
    return length >= 0 || source_fail_to_read(errno, err);
}

static const struct source *as_delivered(const struct source *source)
{
    while (source->supply.packed)
        source = source->supply.packed;
    return source;
}

/* The limit is relative to the packed bytes read so far, so that a zip bomb is refused before its end. */
bool source_check_expansion(const struct source *packed, uint64_t unpacked_size, struct error *err)
{
    const struct source *delivered = as_delivered(packed);
    uint64_t used = delivered->position ? delivered->position : delivered->size;
    uint64_t allowed = MIN((uint64_t)SOURCE_MAX_GIB << 30, SOURCE_MOST_EXPANSION * used);
    return unpacked_size <= MAX(allowed, (uint64_t)SOURCE_HARMLESS_MIB << 20) ||
           fail(err, ERROR_FAILED,
                "it unpacks to more than the limit of %d times its size or %d GiB; if it really is a feed, "
                "unpack it with `command`",
                SOURCE_MOST_EXPANSION, SOURCE_MAX_GIB);
}

static bool read_supply(struct source *source, struct buffer *out, struct error *err)
{
    size_t before = out->length;
    while (out->length == before && !source->supply_ended)
        if (!source->supply.read(source->supply.state, out, &source->supply_ended, err))
            return false;
    struct text block = { buffer_text(out).data + before, out->length - before };
    source->size += block.length;
    if (!source->is_kept && source->size <= MOST_REMEMBERED_BYTES)
        buffer_add_text(&source->start, block);
    if (source->supply.packed && !source_check_expansion(source->supply.packed, source->size, err))
        return false;
    return !source->is_kept || spool_append(&source->kept, block, err);
}

static bool read_block(struct source *source, struct buffer *out, struct error *err)
{
    if (is_plain(source))
        return read_file(source, source->supply.fd, out, err);
    if (source->position == source->size)
        return read_supply(source, out, err);
    if (source->is_kept)
        return read_file(source, source->kept.fd, out, err);
    buffer_add(out, source->start.data + source->position, source->size - source->position);
    return true;
}

bool source_read(struct source *source, struct buffer *out, bool *ended, struct error *err)
{
    size_t before = out->length;
    source->has_failed = !waiter_tick(source->waiter, err) || !read_block(source, out, err);
    if (source->has_failed)
        return false;
    source->position += out->length - before;
    *ended = out->length == before;
    return true;
}

bool source_peek(struct source *source, size_t length, struct buffer *out, struct error *err)
{
    out->length = 0;
    for (bool ended = false; !ended && out->length < length;)
        if (!source_read(source, out, &ended, err))
            return false;
    source->position = 0;
    return true;
}

bool source_keep(struct source *source, struct error *err)
{
    if (is_plain(source) || source->is_kept)
        return true;
    if (source->size > MOST_REMEMBERED_BYTES)
        return fail(err, ERROR_FAILED, "too much has been read to start again; set `format`");
    source->is_kept = true;
    return spool_append(&source->kept, buffer_text(&source->start), err);
}

bool source_rewind(struct source *source, struct error *err)
{
    source->position = 0;
    return source_keep(source, err);
}

bool source_copy(struct source *source, struct spool *spool, uint64_t most_bytes, struct error *err)
{
    CLEANUP(buffer_free) struct buffer block = { 0 };
    for (bool ended = false; !ended && source->position <= most_bytes; block.length = 0)
        if (!source_read(source, &block, &ended, err) ||
            (spool && !spool_append(spool, buffer_text(&block), err)))
            return false;
    return true;
}

bool source_finish(struct source *source, struct error *err)
{
    return is_plain(source) || source_copy(source, NULL, UINT64_MAX, err);
}

/* Copies a range to a file of its own, because libarchive wants a whole file and moves its offset. */
static bool copy_range(struct source *source, struct error *err)
{
    source->position = source->kept.size;
    return source_copy(source, &source->kept, UINT64_MAX, err);
}

bool source_file(struct source *source, int *fd, struct error *err)
{
    if (source->is_range ? !copy_range(source, err)
                         : !source_keep(source, err) || !source_finish(source, err))
        return false;
    source->position = 0;
    *fd = is_plain(source) && !source->is_range ? source->supply.fd : source->kept.fd;
    return lseek(*fd, 0, SEEK_SET) == 0 || source_fail_to_read(errno, err);
}

bool source_verify(struct source *source, struct error *err)
{
    return !source->has_failed && (!source->supply.packed || source_finish(source, err));
}

uint64_t source_size(const struct source *source)
{
    return source->size;
}

bool source_unchanged(const struct source *source, struct error *err)
{
    source = as_delivered(source);
    if (!is_plain(source))
        return true;
    const struct stat *before = &source->when_opened;
    struct stat now;
    if (fstat(source->supply.fd, &now) != 0)
        return source_fail_to_read(errno, err);
    /* Not ctime: it also moves when a new file is renamed over this one, which leaves this one whole. */
    if (now.st_size == before->st_size && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == before->st_mtim.tv_nsec)
        return true;
    return fail(err, ERROR_FAILED,
                "the file changed while it was read; run again once it is complete, and have it "
                "written under another name and then renamed");
}

void source_close(struct source *source)
{
    while (source) {
        CLEANUP(freep) struct source *closed = source;
        source = closed->supply.packed;
        closed->supply.close(closed->supply.state);
        buffer_free(&closed->start);
        spool_free(&closed->kept);
    }
}

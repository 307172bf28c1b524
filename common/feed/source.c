#include "common/feed/source.h"

#include "common/base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small enough to be still in the processor's cache when it is parsed. */
enum { BLOCK_BYTES = 128 << 10, MOST_REMEMBERED_BYTES = 2 << 20 };

struct source {
    int fd;
    struct stat when_opened;
    struct waiter waiter;
    bool is_plain, is_kept;
    uint64_t position;
    struct buffer start; /* what has been read, until it is kept or grows too long */
    struct spool kept;
};

/* /dev/stdin is not opened anew: that fails for a socket, and waits for a second writer for a FIFO. */
static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
}

const char *source_name(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

static bool fail_to_read(int cause, struct error *err)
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

bool source_check(const char *path, struct error *err)
{
    if (is_standard_input(path))
        return true;
    /* Opening a FIFO would set its writer going. */
    struct stat status;
    if (stat(path, &status) != 0 || eaccess(path, R_OK) != 0)
        return fail_to_read(errno, err);
    return !S_ISDIR(status.st_mode) || fail_to_read(EISDIR, err);
}

struct source *source_open(const char *path, struct waiter waiter, struct error *err)
{
    CLEANUP(source_closep) struct source *source = allocate(1, sizeof *source);
    source->waiter = waiter;
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer with no tick. */
    source->fd = is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (source->fd < 0 || fstat(source->fd, &source->when_opened) != 0) {
        fail_to_read(errno, err);
        return NULL;
    }
    source->is_plain = S_ISREG(source->when_opened.st_mode) && lseek(source->fd, 0, SEEK_CUR) == 0;
    return TAKE(source);
}

static bool read_block(struct source *source, struct buffer *out, bool *ended, struct error *err)
{
    for (;;) {
        if (wait_for_fd(source->fd, POLLIN, -1, source->waiter, err) != WAIT_READY)
            return false;
        ssize_t length = read(source->fd, buffer_room(out, BLOCK_BYTES), BLOCK_BYTES);
        if (length >= 0) {
            out->length += (size_t)length;
            *ended = length == 0;
            return true;
        }
        if (errno != EAGAIN && errno != EINTR)
            return fail_to_read(errno, err);
    }
}

bool source_read(struct source *source, struct buffer *out, bool *ended, struct error *err)
{
    size_t before = out->length;
    bool replays = source->position < source->kept.size;
    if (replays) {
        CLEANUP(buffer_free) struct buffer block = { 0 };
        uint64_t left = source->kept.size - source->position;
        if (!spool_read(&source->kept, source->position, left < BLOCK_BYTES ? left : BLOCK_BYTES, &block,
                        err))
            return false;
        buffer_add_text(out, buffer_text(&block));
    } else if (!read_block(source, out, ended, err)) {
        return false;
    }
    struct text block = { out->data + before, out->length - before };
    source->position += block.length;
    if (replays || source->is_plain)
        return waiter_tick(source->waiter, err);
    if (!source->is_kept && source->position <= MOST_REMEMBERED_BYTES)
        buffer_add_text(&source->start, block);
    return !source->is_kept || spool_append(&source->kept, block, err);
}

bool source_keep(struct source *source, struct error *err)
{
    if (source->is_plain || source->is_kept)
        return true;
    if (source->position > MOST_REMEMBERED_BYTES)
        return fail(err, ERROR_FAILED, "too much has been read to start again; set `format`");
    source->is_kept = true;
    return spool_append(&source->kept, buffer_text(&source->start), err);
}

bool source_rewind(struct source *source, struct error *err)
{
    if (!source_keep(source, err))
        return false;
    source->position = 0;
    return !source->is_plain || lseek(source->fd, 0, SEEK_SET) == 0 || fail_to_read(errno, err);
}

bool source_file(struct source *source, int *fd, struct error *err)
{
    if (!source_keep(source, err))
        return false;
    CLEANUP(buffer_free) struct buffer block = { 0 };
    for (bool ended = source->is_plain; !ended; block.length = 0)
        if (!source_read(source, &block, &ended, err))
            return false;
    *fd = source->is_plain ? source->fd : source->kept.fd;
    return lseek(*fd, 0, SEEK_SET) == 0 || fail_to_read(errno, err);
}

bool source_unchanged(const struct source *source, struct error *err)
{
    const struct stat *before = &source->when_opened;
    if (!S_ISREG(before->st_mode))
        return true;
    struct stat now;
    if (fstat(source->fd, &now) != 0)
        return fail_to_read(errno, err);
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
    if (source->fd >= 0)
        close(source->fd);
    buffer_free(&source->start);
    spool_free(&source->kept);
    free(source);
}

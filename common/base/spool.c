#include "common/base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The default is not /tmp, which is often kept in memory. */
static const char *folder(void)
{
    return getenv_nonempty("TMPDIR") ?: "/var/tmp";
}

static bool fail_to(const char *action, struct error *err)
{
    return fail(err, ERROR_FAILED, "cannot %s a spool file in %s: %s; make room there or set TMPDIR", action,
                folder(), strerror(errno));
}

static bool create(struct spool *spool, struct error *err)
{
    CLEANUP(freep) char *path = string_format("%s/feedd-XXXXXX", folder());
    spool->fd = mkostemp(path, O_CLOEXEC);
    if (spool->fd < 0)
        return fail_to("create", err);
    unlink(path);
    spool->open = true;
    return true;
}

bool spool_append(struct spool *spool, struct text bytes, struct error *err)
{
    if (!spool->open && !create(spool, err))
        return false;
    for (size_t done = 0; done < bytes.length;) {
        ssize_t written =
            pwrite(spool->fd, bytes.data + done, bytes.length - done, (off_t)(spool->size + done));
        if (written < 0)
            return fail_to("write", err);
        done += (size_t)written;
    }
    spool->size += bytes.length;
    return true;
}

bool spool_read(const struct spool *spool, uint64_t offset, size_t length, struct buffer *out,
                struct error *err)
{
    out->length = 0;
    char *room = buffer_room(out, length);
    if (length && pread(spool->fd, room, length, (off_t)offset) != (ssize_t)length)
        return fail_to("read", err);
    out->length = length;
    return true;
}

void spool_free(struct spool *spool)
{
    if (spool->open)
        close(spool->fd);
    *spool = (struct spool){ 0 };
}

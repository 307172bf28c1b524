#include "producer/service/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_BACK_BYTES = 16 << 20 };

static bool make_folders(char *path)
{
    CLEANUP(freep) char *copy = string_copy(path);
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ||
           (errno == ENOENT && make_folders(dirname(copy)) && mkdir(path, S_IRWXU) == 0);
}

bool folder_take(const char *path, int *lock, struct error *err)
{
    *lock = make_folders((char *)path) && access(path, W_OK) == 0
                ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                : -1;
    if (*lock < 0)
        return fail(err, ERROR_CONFIG, "cannot use the folder %s: %s; set state_dir", path, strerror(errno));
    return flock(*lock, LOCK_EX | LOCK_NB) == 0 ||
           fail(err, ERROR_CONFIG, "another service is using the folder %s; stop it, or set state_dir", path);
}

static bool fail_to_write(struct error *err)
{
    return fail(err, ERROR_FAILED, "cannot write to the service's state_dir: %s; make room there",
                strerror(errno));
}

bool new_file_open(struct new_file *file, const char *path, struct error *err)
{
    *file = (struct new_file){ string_copy(path), .unfinished = string_format("%s" UNFINISHED_SUFFIX, path) };
    file->fd = open(file->unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return file->fd >= 0 || fail_to_write(err);
}

bool new_file_add(struct new_file *file, struct text bytes, struct error *err)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t written = write(file->fd, bytes.data + done, bytes.length - done);
        if (written < 0)
            return fail_to_write(err);
        done += (size_t)written;
    }
    /* The disk works while the rest arrives, so that the answer need not wait for all of it. */
    if ((file->size + bytes.length) / WRITE_BACK_BYTES != file->size / WRITE_BACK_BYTES)
        sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    file->size += bytes.length;
    return true;
}

bool new_file_keep(struct new_file *file, struct error *err)
{
    if (fsync(file->fd) != 0 || rename(file->unfinished, file->path) != 0)
        return fail_to_write(err);
    int folder = open(dirname(file->unfinished), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_safe = (folder >= 0 && fsync(folder) == 0) || fail_to_write(err);
    if (folder >= 0)
        close(folder);
    free(TAKE(file->unfinished));
    return is_safe;
}

void new_file_close(struct new_file *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
    if (file->unfinished)
        unlink(file->unfinished);
    free(file->path);
    free(file->unfinished);
    *file = (struct new_file){ 0 };
}

bool file_store(const char *path, struct text content, struct error *err)
{
    CLEANUP(new_file_close) struct new_file file = { 0 };
    return new_file_open(&file, path, err) && new_file_add(&file, content, err) && new_file_keep(&file, err);
}

#include "common/read/source/file.h"

#include "common/read/source/url.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    int fd;
    struct waiter waiter;
};

/* /dev/stdin is not opened anew: that fails for a socket, and waits for a second writer for a FIFO. */
bool file_is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
}

bool file_is_regular(const char *path)
{
    struct stat status;
    return !file_is_standard_input(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* What follows the last of its folders that exists. */
static const char *absent_part(const char *path)
{
    const char *rest = path;
    for (const char *slash; (slash = strchr(rest, '/')); rest = slash + 1) {
        CLEANUP(freep) char *folder = string_format("%.*s/", (int)(slash - path), path);
        if (access(folder, F_OK) != 0)
            break;
    }
    return rest;
}

/* The configuration puts its own folder before whatever is not a URL, so only the absent part is judged. */
static bool may_be_mistyped_url(const char *path)
{
    CLEANUP(globfree) glob_t matches = { 0 };
    return url_is_resembled_by(absent_part(path)) && access(path, F_OK) != 0 &&
           glob(path, GLOB_NOSORT, NULL, &matches) != 0;
}

char *file_shown(const char *path)
{
    if (may_be_mistyped_url(path))
        return string_format("%.*s... (perhaps a URL)", (int)(absent_part(path) - path), path);
    return string_copy(file_is_standard_input(path) ? "standard input" : path);
}

static bool check_path(const char *path, struct error *err)
{
    if (file_is_standard_input(path))
        return true;
    /* Opening a FIFO would set its writer going. */
    struct stat status;
    if (stat(path, &status) != 0 || eaccess(path, R_OK) != 0)
        return source_fail_to_read(errno, err);
    return !S_ISDIR(status.st_mode) || source_fail_to_read(EISDIR, err);
}

static double modified_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9
                                    : 0;
}

/* A folder that cannot be entered would otherwise drop its files from the feed in silence. */
static int stops_the_glob(const char *folder, int cause)
{
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

static bool list_matches(const char *pattern, bool only_newest, struct strings *paths, struct error *err)
{
    CLEANUP(globfree) glob_t matches = { 0 };
    if (glob(pattern, GLOB_MARK, stops_the_glob, &matches) == GLOB_ABORTED)
        return source_fail_to_read(errno, err);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        if (path[strlen(path) - 1] == '/')
            continue;
        if (only_newest && paths->count && modified_at(path) >= modified_at(paths->items[0]))
            strings_free(paths);
        if (!only_newest || !paths->count)
            strings_add(paths, path);
    }
    return paths->count || fail(err, ERROR_FAILED,
                                "no file matches; check the pattern, and that the feed has been delivered");
}

bool file_list(const char *pattern, bool only_newest, struct strings *paths, struct error *err)
{
    if (may_be_mistyped_url(pattern))
        return fail(err, ERROR_FAILED,
                    "no such file; start a URL as in https://example.com/, or check the path, and that the "
                    "feed has been delivered");
    /* A file that is really named "feed[1].csv" means itself. */
    if (strpbrk(pattern, "*?[") && access(pattern, F_OK) != 0)
        return list_matches(pattern, only_newest, paths, err);
    strings_add(paths, pattern);
    return check_path(pattern, err);
}

static bool read_stream(void *state, struct buffer *out, bool *ended, struct error *err)
{
    struct file *file = state;
    return source_read_pipe(file->fd, file->waiter, out, ended, err);
}

static void close_file(void *state)
{
    close(((struct file *)state)->fd);
    free(state);
}

struct source *file_open(const char *path, time_t *modified, struct waiter waiter, struct error *err)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer with no tick. */
    int fd = file_is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        source_fail_to_read(errno, err);
        return NULL;
    }
    struct stat status;
    bool is_plain = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
    if (is_plain)
        *modified = status.st_mtime;
    struct file *file = allocate(1, sizeof *file);
    *file = (struct file){ fd, waiter };
    return source_new((struct supply){ file, is_plain ? NULL : read_stream, fd, .close = close_file },
                      waiter);
}

/* The files in the service's state folder, which only its user can read and which survive a crash. */
#pragma once

#include "common/base/files.h"
#include "common/base/text.h"

#define UNFINISHED_SUFFIX ".part"

/* Makes it if need be, and takes it for this process. `*lock` must stay open. */
MUST_CHECK bool folder_take(const char *path, int *lock, struct error *err);

/* One that is being written has another name. A zeroed one is nothing. */
struct new_file {
    char *path, *unfinished;
    int fd;
    uint64_t size;
};

MUST_CHECK bool new_file_open(struct new_file *file, const char *path, struct error *err);
MUST_CHECK bool new_file_add(struct new_file *file, struct text bytes, struct error *err);
MUST_CHECK bool new_file_keep(struct new_file *file, struct error *err);

/* Deletes it, unless it has been kept. */
void new_file_close(struct new_file *file);

MUST_CHECK bool file_store(const char *path, struct text content, struct error *err);

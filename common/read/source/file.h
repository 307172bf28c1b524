/* Sources on this machine: files, globs, FIFOs and standard input. */
#pragma once

#include "common/base/list.h"
#include "common/read/source/source.h"

#include <time.h>

bool file_is_standard_input(const char *path);

/* Whether opening it again gives the same bytes, as a FIFO or standard input does not. */
bool file_is_regular(const char *path);

/* The path for messages. If it names nothing and may be a mistyped URL, only the folders that exist. The
 * caller frees it. */
char *file_shown(const char *path);

/* Adds the path itself or, for a glob, its files in name order. Fails unless there is one to read. */
MUST_CHECK bool file_list(const char *pattern, bool only_newest, struct strings *paths, struct error *err);

/* Sets `*modified` only for a regular file. */
MUST_CHECK struct source *file_open(const char *path, time_t *modified, struct waiter waiter,
                                    struct error *err);

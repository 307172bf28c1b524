/*
 * A configuration file with its @include lines replaced by the files that they name. libconfig 1.5 would do
 * that too, but it fails on an absolute path and exits on a folder. It also keeps the included text to
 * itself, which is_as_written (kinds.c) needs for checking numbers.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/list.h"

/* A zeroed one is empty and ready. */
struct expanded {
    struct buffer text;
    struct strings paths; /* the first is the file's own */
    struct expanded_line {
        size_t path;
        unsigned number;
    } * lines; /* where each line of the text comes from */
    size_t line_count;
};

/* Relative paths start at the folder of `path`, at any depth. A failure is an ERROR_CONFIG. */
MUST_CHECK bool expanded_load(struct expanded *expanded, const char *path, struct error *err);
void expanded_free(struct expanded *expanded);

/* Prefixes the error with the file and line that `line` of the text (from 1) came from. Returns false. */
bool expanded_fail_at(const struct expanded *expanded, unsigned line, struct error *err);

/*
 * Makes a glob's files, or a URL's pages, one feed. It stands between each file's reader and the real sink,
 * which gets one header: that of the first file with names, called the leader. The fields of later files are
 * put in that order, and a file that lacks an imported field fails.
 *
 * Start one zeroed but for `sink` and `all_names`, which it borrows. If a reading fails with `must_restart`
 * set, begin again with file 1.
 */
#pragma once

#include "common/read/feed.h"

/* A record's line also tells its file: line 17 of file 2 is 2000000017. Those of file 1 are unchanged. */
enum { MULTIFILE_LINES_PER_FILE = 1000000000, MULTIFILE_LINE_SHOWN_SIZE = 48 };

static inline uint64_t multifile_line(uint64_t line)
{
    return line % MULTIFILE_LINES_PER_FILE;
}

static inline uint64_t multifile_file(uint64_t line)
{
    return line < MULTIFILE_LINES_PER_FILE ? 1 : line / MULTIFILE_LINES_PER_FILE;
}

/* "17", or "17 of file 2"; it lives to the end of the enclosing block. */
#define MULTIFILE_LINE_SHOW(line) multifile_line_show((line), (char[MULTIFILE_LINE_SHOWN_SIZE]){ 0 })
const char *multifile_line_show(uint64_t line, char out[static MULTIFILE_LINE_SHOWN_SIZE]);

struct multifile {
    const struct feed_sink *sink;
    const struct strings *all_names; /* of pages that may each lack some of them; or NULL */
    bool has_enough;                 /* the sink wants no more */
    bool must_restart;               /* the reading failed only so that it starts again from the first file */
    bool doubts_point;               /* the files differ in `point_is_usual` */

    /* The header that the sink was given. */
    size_t leader; /* the number of the first file that has names, or 0 */
    const char *first_path;
    int64_t corrects_run;
    struct strings names;
    enum feed_shape *shapes;
    bool point_is_usual;

    /* The file that is being read. */
    const char *path;
    size_t number;
    size_t *places;  /* for each of `names`, its place in this file, or NOT_FOUND */
    uint64_t seen;   /* records since this file's latest header */
    uint64_t passed; /* records of this file that the sink has had */
    char *records;
    struct text *fields;
    bool *is_number;
};

/* The sink for the reader of the next file, whose `number` counts from 1. */
struct feed_sink multifile_begin_file(struct multifile *multifile, const char *path, size_t number);

void multifile_free(struct multifile *multifile);

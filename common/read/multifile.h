/* Makes a glob's files, or a URL's pages, one feed: a sink that puts the fields of each in one order. */
#pragma once

#include "common/read/feed.h"

/* Line 17 of the second file is 2000000017. The first file's lines keep their numbers. */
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

    /* As the sink knows them. */
    size_t leader; /* the number of the first file that has names, or 0 */
    const char *first_path;
    int64_t corrects_run;
    struct strings names;
    enum feed_shape *shapes;
    bool point_is_usual;

    /* Of the file in hand. */
    const char *path;
    size_t number, *places;
    uint64_t seen, passed;
    char *records;
    struct text *fields;
    bool *is_number;
};

/* The sink for the reader of the next file, whose `number` counts from 1. */
struct feed_sink multifile_begin_file(struct multifile *multifile, const char *path, size_t number);

void multifile_free(struct multifile *multifile);

/*
 * Opens a feed's source, either directly or through a copy in a temporary file. A URL is always copied, so
 * that a failed download can be repeated, and so is a source that several imports read (see share.h).
 */
#pragma once

#include "common/base/spool.h"
#include "common/read/feed.h"
#include "common/read/source/source.h"

#include <time.h>

bool feed_is_download(const struct feed_settings *settings);

/* Adds the files to read to `sources`, in order. A URL or a command is one item. */
MUST_CHECK bool feed_list_sources(const struct feed_settings *settings, struct strings *sources,
                                  struct error *err);

/* Opens `settings->source`, which is one of those items and not a URL. */
MUST_CHECK struct source *feed_open_source(const struct feed_settings *settings, time_t *modified,
                                           struct waiter waiter, struct error *err);

/* Puts the source's name before the message and returns false. */
bool fail_in_source(const struct feed_settings *settings, struct error *err);

/* All files or pages of a source, still packed, in one spool, so that any number takes one descriptor. */
struct feed_copy {
    struct strings sources; /* a URL is there once for each of its pages */
    struct copied_file {
        uint64_t start, length;
        time_t modified; /* -1 if a server does not say */
    } * files;           /* one for each of `sources` */
    struct spool spool;
    bool is_private; /* only one import reads it */
};

/* Fills an empty copy. Errors name the source. */
MUST_CHECK bool feed_copy_fetch(struct feed_copy *copy, const struct feed_settings *settings,
                                struct waiter waiter, struct error *err);

/* Any number of threads may each open and read a file of one copy, unless it is private. */
struct source *feed_copy_open(const struct feed_copy *copy, size_t place, time_t *modified,
                              struct waiter waiter);

void feed_copy_free(struct feed_copy *copy);

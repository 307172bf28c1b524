/* Where a feed's bytes come from: straight from its source, or from a copy that several imports read. */
#pragma once

#include "common/base/spool.h"
#include "common/feed/feed.h"
#include "common/source/source.h"

#include <time.h>

/* What to read, in order. A URL or a command is one item. */
MUST_CHECK bool feed_list_sources(const struct feed_settings *settings, struct strings *sources,
                                  struct error *err);

/* Opens `settings->source`, which is one of those items. `*modified` is -1 if a server does not say. */
MUST_CHECK struct source *feed_open_source(const struct feed_settings *settings, time_t *modified,
                                           struct waiter waiter, struct error *err);

/* Puts the source's name before the message and returns false. */
bool fail_in_source(const struct feed_settings *settings, struct error *err);

/* All files of a source, as delivered, end to end in one spool: a glob of any size takes one descriptor. */
struct feed_copy {
    struct strings sources;
    struct copied_file {
        uint64_t start, length;
        time_t modified;
    } * files; /* one for each of `sources` */
    struct spool spool;
};

/* Fills a zeroed copy. Errors name the source. */
MUST_CHECK bool feed_copy_fetch(struct feed_copy *copy, const struct feed_settings *settings,
                                struct waiter waiter, struct error *err);

/* Any number of threads may each open and read a file of one copy. */
struct source *feed_copy_open(const struct feed_copy *copy, size_t place, time_t *modified,
                              struct waiter waiter);

void feed_copy_free(struct feed_copy *copy);

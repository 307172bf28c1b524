/*
 * Fingerprints the table's rows on a thread of its own, while the feed is read. It is only a filter: without
 * it, or if it fails, every row is sent and the consumers compare.
 */
#pragma once

#include "common/base/handoff.h"
#include "producer/plan/plan.h"

#include <stdatomic.h>

struct scan {
    struct plan *plan;
    bool running, complete;
    atomic_bool abandoned;
    pthread_t thread;
    char *sql;
    struct spool fingerprints; /* on disk, because the table may be far larger than the feed */
    struct buffer pending;
    bool has_flags, lists_removable;
    size_t id_count; /* of the lookups in the key */
    struct spooled_list removable;
    struct buffer stored_key;
    bool is_estimated;
    int64_t table_rows; /* that it would read */
    int64_t owned;      /* the removable rows */
};

/* Starts it, if a feed of this many rows is worth it. It then has the plan's connection until scan_wait. */
void scan_consider(struct scan *scan, uint64_t feed_rows);
void scan_wait(struct scan *scan);

/* Marks the entries that it shows to be unchanged, new or left out by the mode. */
MUST_CHECK bool scan_apply(struct scan *scan, struct error *err);

/* Abandons it, and leaves it ready to start again. */
void scan_free(struct scan *scan);

/*
 * Reads a whole feed and works out what has to be sent. Records go to a spool file, and the index keeps a
 * fingerprint and a state for each. The last row for a key supersedes the others, and a scan of the table
 * shows which rows are unchanged. Nothing is written to the table, and nothing outlives the run.
 */
#pragma once

#include "common/base/counts.h"
#include "common/base/spool.h"
#include "common/chunk/chunk.h"
#include "common/map/resolve.h"
#include "producer/plan/index.h"
#include "producer/plan/missing.h"

struct plan_request {
    const struct resource *resource;
    const struct feed_settings *feed;
    const struct table *table;
    struct db *db;
    struct run_id run; /* a dry run has none */
    bool is_dry_run;
    uint64_t offset, limit;
    bool is_partial;
    const struct strings *neighbours; /* see footprint_neighbours */
    struct retry retry; /* how to wait out an outage; its waiter is called from several threads */
};

struct plan {
    struct plan_request request;
    struct resolution resolution;
    const struct mapping *mapping; /* the resolution's */
    struct converter *converter;   /* likewise; a run stores its `settings` */
    struct spool records;
    struct index index;
    uint64_t seed;
    struct counts counts; /* of the rows whose outcome is known without sending them */
    bool is_whole;        /* the file stands for the whole feed */
    bool removes;         /* it is whole, and `missing` is set */
    struct missing_rows missing_rows;
    int64_t to_send, left_out; /* left_out: by `where`; those records have no entries */
    int64_t conflicts;         /* see conflicts.h */
    struct strings conflict_sample;
    struct buffer values; /* of the record last converted, for the thread that has the converter */
};

/* Call plan_free whatever the result. The plan borrows all that the request points to. */
MUST_CHECK bool plan_build(struct plan *plan, const struct plan_request *request, struct error *err);
/* Leaves it as it was before any record. */
void plan_free(struct plan *plan);

/* Is given an entry and its encoded record, which is borrowed. */
typedef bool plan_visit(void *context, struct entry *entry, struct text record, struct error *err);

/* Visits the entries in a set of states, in file order. */
MUST_CHECK bool plan_each(struct plan *plan, unsigned states, plan_visit *visit, void *context,
                          struct error *err);

/* Replaces `out` with one entry's encoded record. */
MUST_CHECK bool plan_read(const struct plan *plan, size_t ordinal, struct buffer *out, struct error *err);

/* Converts an encoded record into `plan->values`, which it empties first. */
struct converted plan_convert(struct plan *plan, struct text encoded, struct record *record,
                              struct fault *fault);

/* Converts a record and sets its entry's fingerprint and state. */
void plan_judge(struct plan *plan, struct entry *entry, struct text encoded);

/* Converts only the key. */
struct converted plan_convert_key(struct plan *plan, struct text encoded);

/* Whether a chunk of `rows` must end before the row that would bring it to `bytes`. */
static inline bool plan_chunk_is_full(const struct plan *plan, size_t rows, size_t bytes)
{
    return rows == (size_t)plan->request.resource->chunk_size || bytes >= CHUNK_TARGET_BYTES;
}

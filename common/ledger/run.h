/* A run as its producer books it. Every call may be repeated after an outage. */
#pragma once

#include "common/base/counts.h"
#include "common/chunk/chunk.h"
#include "common/ledger/lease.h"
#include "common/map/order.h"
#include "common/write/removal/removals.h"

struct run_start {
    const struct node *node;
    uint64_t batch;
    const char *source; /* as it may be shown */
    bool direct;
    const char *strangers; /* from runs_find_strangers */
};

/* The open, held and retryable runs of resources that are not configured, as an array literal. The caller
 * frees it. */
char *runs_find_strangers(struct db *db, const struct resources *configured, struct error *err);

/* Opens the transaction for any number of run_start, which the caller commits. */
MUST_CHECK bool runs_begin_starting(struct db *db, uint64_t batch, int64_t heartbeat_ms, struct error *err);

/* Numbers the run, which fixes its place among its resource's and after its parents. Needs `run->token`. */
MUST_CHECK bool run_start(struct db *db, const struct run_start *start, struct run_id *run,
                          struct error *err);

/* The same for a run that the service has numbered before. `*is_done`: it must not be read again. */
MUST_CHECK bool run_resume(struct db *db, const struct run_start *start, struct run_id *run, bool *is_done,
                           struct error *err);

/* Whether no earlier run can still write the table, so that what a scan sees stays true. `looked_up` has a
 * table and a column for each column that lookups read. */
MUST_CHECK bool run_table_is_settled(struct db *db, struct run_id run, const struct strings *looked_up,
                                     bool *settled, struct error *err);

struct run_plan {
    const struct mapping *mapping;
    const struct strings *unmatched;
    struct counts counts;
    int64_t sent;
    int64_t max_rejects;              /* -1: any number */
    const struct removals *removals;  /* NULL if it has no last phase */
    const struct strings *filled;     /* the columns that the file has fields for; NULL unless it is whole */
    const struct strings *neighbours; /* see footprint_neighbours */
    int64_t conflicts;
    const struct strings *conflict_sample;
    bool has_same_constants; /* no row can have been left behind by a change of constants */
};

/*
 * Opens the transaction in which the caller stores the plan's rejects and then calls run_commit_plan.
 * `*needed` is false, and none is open, if the run is past reading.
 */
MUST_CHECK bool run_begin_plan(struct db *db, struct run_id run, bool *needed, struct error *err);
MUST_CHECK bool run_commit_plan(struct db *db, struct run_id run, const struct run_plan *plan,
                                struct error *err);

/* From here on the run does not need its producer. */
MUST_CHECK bool run_published(struct db *db, struct run_id run, uint32_t chunks, struct error *err);

/* `status` is "failed" or "cancelled". `*ended` (may be NULL) is false if it had ended before. */
MUST_CHECK bool run_end(struct db *db, int64_t run, const char *status, const char *why, bool *ended,
                        struct error *err);

/* Forgets old runs, of one resource or (NULL) of all. */
MUST_CHECK bool runs_prune(struct db *db, int64_t retention_ms, const char *resource, int64_t *count,
                           struct error *err);

/*
 * Opens a run that failed for its dead letters again, in a transaction that the caller commits. Fills in its
 * token and its queue, which the caller frees. A refusal is an ERROR_FAILED.
 */
MUST_CHECK bool run_reopen(struct db *db, struct run_id *run, char **queue, struct error *err);

/* The `id` of each open run and of the last `count`, newest first. */
PGresult *runs_recent(struct db *db, int count, struct error *err);

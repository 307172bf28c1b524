/*
 * A run as its producer records it: run_start, then run_begin_plan and run_commit_plan, then run_published
 * once the broker has every chunk. Each call may be repeated after an outage. runs.sql and order.sql have the
 * rules.
 */
#pragma once

#include "common/base/counts.h"
#include "common/chunk/chunk.h"
#include "common/ledger/lease.h"
#include "common/ledger/removals.h"

/* What is known of a run before its feed is read. All is borrowed. schema_N.sql explains the columns. */
struct run_start {
    const struct resource *resource;
    uint64_t batch;
    const char *source; /* without secrets */
    const char *target; /* NULL if the table cannot be used */
    bool direct;
    const char *strangers;          /* from runs_find_strangers */
    struct strings after;           /* the resources that it depends on directly */
    struct strings parent_tables;   /* the other tables that it depends on */
    struct strings owner;           /* name, value...: what makes a row its own */
    const struct strings *rewrites; /* the columns that it may update; NULL if the feed's fields decide */
    bool deletes_last, awaits_siblings, has_successor;
};

/* The open, held and retryable runs of resources that are not configured, as an array literal. The caller
 * frees it. */
char *runs_find_strangers(struct db *db, const struct resources *configured, struct error *err);

/* Opens the transaction for any number of run_start, which the caller commits. */
MUST_CHECK bool runs_begin_starting(struct db *db, uint64_t batch, int64_t heartbeat_ms, struct error *err);

/* Numbers the run, which fixes its place among its resource's and after its parents. Needs `run->token`. */
MUST_CHECK bool run_start(struct db *db, const struct run_start *start, struct run_id *run,
                          struct error *err);

/* Takes up a run that the service has numbered before. `*is_done`: it must not be read again. */
MUST_CHECK bool run_resume(struct db *db, const struct run_start *start, struct run_id *run, bool *is_done,
                           struct error *err);

/* Whether no earlier run can still write the table, so that what a scan sees stays true. `looked_up` has a
 * table and a column for each column that lookups read. */
MUST_CHECK bool run_table_is_settled(struct db *db, struct run_id run, const struct strings *looked_up,
                                     bool *settled, struct error *err);

/* What the producer has found out by reading the feed. All is borrowed. */
struct run_plan {
    const struct resource *resource;  /* the finished settings, by which consumers will read the chunks */
    const struct strings *fields;     /* of the records in its chunks */
    const struct strings *unmatched;  /* the feed's fields that no column takes */
    const struct strings *rewrites;   /* the columns that it may update */
    const struct strings *filled;     /* the columns that the file has fields for; NULL unless it is whole */
    const struct strings *neighbours; /* see footprint_neighbours */
    const struct strings *conflict_sample;
    const struct removals *removals; /* NULL if no row can be missing */
    struct counts counts;
    int64_t sent, conflicts;
    int64_t max_rejects; /* -1: any number */
    bool may_insert;
    bool has_same_constants; /* no row can have been left behind by a change of constants */
};

/*
 * Opens the transaction in which the caller stores the plan's rejects and then calls run_commit_plan.
 * `*needed` is false, and none is open, if the run is past reading.
 */
MUST_CHECK bool run_begin_plan(struct db *db, struct run_id run, bool *needed, struct error *err);
MUST_CHECK bool run_commit_plan(struct db *db, struct run_id run, const struct run_plan *plan,
                                struct error *err);

/*
 * Applies the ledger's rule on rejects to the counts of a dry run, and needs no schema for that. If a real
 * run would fail by it, that is an ERROR_FAILED.
 */
MUST_CHECK bool run_check_rejects(struct db *db, const struct resource *resource, const struct counts *counts,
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

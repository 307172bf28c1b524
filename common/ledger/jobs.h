/*
 * The ledger as those use it who apply jobs. jobs.sql has the rules. job_claim opens a transaction, and the
 * calls up to job_commit belong in it. Only job_commit ends it; otherwise the caller commits or rolls back.
 */
#pragma once

#include "common/base/counts.h"
#include "common/chunk/chunk.h"
#include "common/config/config.h"
#include "common/pg/db.h"

struct job_key {
    struct run_id run;
    const char *kind; /* as in feedd.chunk.kind */
    uint32_t number;  /* of a chunk; 0 for the other kinds */
};

enum claim {
    CLAIM_APPLY,
    CLAIM_WAIT,    /* its run waits for another, or someone else is applying it */
    CLAIM_DROP,    /* it is done, or its run has ended */
    CLAIM_UNKNOWN, /* this database has no such run */
};

/* Earlier transactions have written a chunk's first `*rows_done` rows. */
MUST_CHECK bool job_claim(struct db *db, const struct job_key *job, enum claim *claim, uint32_t *rows_done,
                          struct error *err);

/* `change` is 1 to count an attempt and -1 to refund it. */
MUST_CHECK bool job_count_attempt(struct db *db, const struct job_key *job, int change, int64_t *attempts,
                                  struct error *err);
MUST_CHECK bool job_park(struct db *db, const struct job_key *job, struct text body, int64_t delay_ms,
                         struct error *err);
MUST_CHECK bool job_dead_letter(struct db *db, const struct job_key *job, uint32_t row_count,
                                struct text body, const char *reason, struct error *err);

/*
 * Records the counts and commits; or rolls back, with `*run_has_ended` set. `done_so_far` is 0 unless some of
 * a chunk's rows are left for another transaction.
 */
MUST_CHECK bool job_commit(struct db *db, const struct job_key *job, const struct counts *counts,
                           int64_t deferred, uint32_t done_so_far, bool *run_has_ended, struct error *err);

/* For a chunk from an error queue, in a transaction of its own. It is ignored unless its run expects it. */
MUST_CHECK bool chunk_dead_letter_stray(struct db *db, const struct chunk_header *chunk, struct text body,
                                        const char *reason, bool *is_dead, struct error *err);

/* The settings that the run's producer stored, with its name and instance. The caller frees them. */
struct resource *chunk_settings(struct db *db, const struct chunk_header *chunk, struct error *err);

/* A zeroed one is ready. */
struct parked {
    char *kind;                 /* NULL if none was found */
    struct chunk_header header; /* without the row count, which is in the body */
    size_t queue;               /* its place in the list */
    struct buffer body;
};

void parked_free(struct parked *parked);

/*
 * Finds a parked job whose turn has come. It is of one of the queues, or else of the --direct runs that share
 * a batch with `own_run` and are of no other instance. Others pass it over for a moment, but it is not
 * claimed.
 */
MUST_CHECK bool job_take_parked(struct db *db, const struct strings *queues, int64_t own_run,
                                struct parked *parked, struct error *err);

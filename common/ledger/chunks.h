/* The ledger as consumers use it; chunks.sql has the rules. */
#pragma once

#include "common/base/counts.h"
#include "common/base/list.h"
#include "common/chunk/chunk.h"
#include "common/config/config.h"
#include "common/pg/db.h"

/* The numbers of the jobs that have no body. */
enum { LAST_PASS = 0, SURVEY = 1 << 30, FIRST_REMOVAL };

enum claim { CLAIM_APPLY, CLAIM_WAIT, CLAIM_DROP, CLAIM_UNKNOWN };

/* Opens the transaction that the next four belong in. The chunk's first `*rows_done` rows have landed. */
MUST_CHECK bool chunk_claim(struct db *db, const struct chunk_header *chunk, enum claim *claim,
                            uint32_t *rows_done, struct error *err);
MUST_CHECK bool chunk_count_attempt(struct db *db, const struct chunk_header *chunk, int change,
                                    int64_t *attempts, struct error *err);
MUST_CHECK bool chunk_park(struct db *db, const struct chunk_header *chunk, struct text body,
                           int64_t delay_ms, struct error *err);
MUST_CHECK bool chunk_bury(struct db *db, const struct chunk_header *chunk, struct text body,
                           const char *reason, struct error *err);

/* Commits; or rolls back, with `*fenced` set, if the run has ended meanwhile. `done_so_far` is 0 unless
 * some of the chunk's rows are left for another transaction. */
MUST_CHECK bool chunk_commit(struct db *db, const struct chunk_header *chunk, const struct counts *counts,
                             int64_t deferred, uint32_t done_so_far, bool *fenced, struct error *err);

/* For a chunk from an error queue, in a transaction of its own. It is ignored unless its run expects it. */
MUST_CHECK bool chunk_bury_stray(struct db *db, const struct chunk_header *chunk, struct text body,
                                 const char *reason, bool *buried, struct error *err);

/* The settings that the run's producer stored, with its name and instance. */
struct resource *chunk_settings(struct db *db, const struct chunk_header *chunk, struct error *err);

struct parked {
    bool found;
    struct chunk_header header; /* without the row count, which is in the body */
    size_t queue;               /* its place in the list */
    struct buffer body;
};

/* A parked chunk whose turn has come, from one of the queues or else of the --direct runs that
 * share a batch with `own_run` and are of no other instance. */
MUST_CHECK bool chunk_take_parked(struct db *db, const struct strings *queues, int64_t own_run,
                                  struct parked *parked, struct error *err);

struct queue_runs {
    bool open;    /* some run has not ended */
    bool active;  /* and has work that the queue does not show */
    bool starved; /* some run has lacked chunks for a while */
};

/* Fills an element of `runs` for each queue. */
MUST_CHECK bool chunks_poll_queues(struct db *db, const struct strings *queues, struct queue_runs *runs,
                                   bool *anyone_busy, struct error *err);

/* Fails the queue's runs that have lacked chunks for `quiet_ms`, and counts them. */
MUST_CHECK bool chunks_declare_lost(struct db *db, const char *queue, int64_t quiet_ms, int64_t *runs,
                                    struct error *err);

/* These add to `found`: the queues that have an open run, and those with a run that one in `queues` waits
 * for, directly or not. */
MUST_CHECK bool chunks_open_queues(struct db *db, struct strings *found, struct error *err);
MUST_CHECK bool chunks_awaited_queues(struct db *db, const struct strings *queues, struct strings *found,
                                      struct error *err);

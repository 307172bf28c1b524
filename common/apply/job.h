/*
 * The work of each kind of job, in the transaction that claimed it. The caller records the job and commits.
 */
#pragma once

#include "common/ledger/jobs.h"
#include "common/write/removal/removals.h"
#include "common/write/writer.h"

/* What a run writes to, and how. It is the same for all the run's jobs, so an applier keeps it. */
struct target {
    struct run_id run;
    struct table *table;
    struct mapping *mapping;
    struct converter *converter;
    struct writer *writer;
};

/* From the settings that the run stored and the table as it is now. */
MUST_CHECK bool target_load(struct target *target, struct db *db, struct plugins *plugins,
                            const struct chunk_header *chunk, struct error *err);
void target_free(struct target *target);

/*
 * A new kind needs a `job_work` below and an entry in `job_kinds` in apply.c. The ledger must know it too: a
 * migration (ledger/schema.c) allows its name in feedd.chunk.kind, feedd.settle parks it when its turn has
 * come, and feedd.record and feedd.dead_letter say what its success and its failure mean for the run.
 */
enum job_kind { JOB_CHUNK, JOB_DEFERRED, JOB_REMOVALS };

struct job {
    enum job_kind kind;
    struct chunk_header header; /* only its run, unless it is a chunk */
    struct text body;           /* of a chunk */
    bool tried_before;          /* it may have killed a consumer, so this attempt is counted */
};

struct job_result {
    struct counts counts;
    int64_t deferred; /* rows left for the job for deferred rows */
};

typedef bool job_work(const struct target *target, struct db *db, const struct job *job,
                      struct job_result *result, struct error *err);

/* Writes a chunk's rows and rejects. */
MUST_CHECK job_work apply_chunk;

/* Writes the deferred rows, and rejects those that stay in conflict. */
MUST_CHECK job_work apply_deferred;

/* Makes or holds the run's removals, and records the result. */
MUST_CHECK job_work apply_removals;

/*
 * Lists the run's missing keys, unless the producer's scan or an earlier chunk has. It must come before the
 * run's first write, which would change what the feed seems to own. The caller records `listed` if it
 * `is_listed`.
 */
MUST_CHECK bool list_missing_keys(const struct target *target, struct db *db, struct removals *listed,
                                  struct error *err);

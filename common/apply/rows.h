/*
 * The work of each kind of job, in the transaction that claimed it. The caller records the job and commits.
 */
#pragma once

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

struct landed {
    struct counts counts;
    int64_t deferred;
};

MUST_CHECK bool land_chunk(const struct target *target, struct db *db, uint32_t number, struct text chunk,
                           struct landed *landed, struct error *err);

/* Writes the deferred rows, and rejects those that stay in conflict. */
MUST_CHECK bool land_last_pass(const struct target *target, struct db *db, struct landed *landed,
                               struct error *err);

/*
 * Lists the run's missing keys, unless the producer's scan or an earlier chunk has. It must come before the
 * run's first write, which would change what the feed seems to own. The caller records `listed` if it
 * `is_listed`.
 */
MUST_CHECK bool land_list_missing(const struct target *target, struct db *db, struct removals *listed,
                                  struct error *err);

/* Makes or holds the run's removals, and records the result. */
MUST_CHECK bool land_removals(const struct target *target, struct db *db, struct error *err);

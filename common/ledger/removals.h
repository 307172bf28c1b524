/* The books of a run's last phase. All but the approval belong in the transaction of a claimed job. */
#pragma once

#include "common/ledger/chunks.h"
#include "common/removal/survey.h"

/* Fills in what is given, for `removals->run`. */
MUST_CHECK bool removals_load(struct db *db, struct removals *removals, struct error *err);

/* Parks the `jobs` that remove, unless they are held. */
MUST_CHECK bool removals_book_survey(struct db *db, const struct removals *removals, int64_t jobs,
                                     const struct strings *sample, struct error *err);
MUST_CHECK bool removals_book(struct db *db, int64_t run, int64_t removed, int64_t protected_rows,
                              const struct strings *sample, struct error *err);

/*
 * Releases held removals. If `*is_direct`, the run has passed to `batch`, and the caller must apply its jobs
 * under a lease. A refusal is an ERROR_FAILED.
 */
MUST_CHECK bool removals_approve(struct db *db, int64_t run, uint64_t batch, int64_t heartbeat_ms,
                                 bool *is_direct, struct error *err);

/* The state of a run's removals, in feedd.run_removal. All but the approval belong in the transaction of a
 * claimed job. */
#pragma once

#include "common/chunk/chunk.h"
#include "common/ledger/losses.h"

struct removals {
    /* Given. */
    int64_t run, read, inserted;
    bool is_dry_run;
    bool has_keyless_rejects;
    struct strings neighbours; /* see footprint_neighbours */
    bool is_approved;
    struct losses shown; /* to whoever approved */

    /* From the producer's scan, or from removals_list. */
    bool is_listed;
    int64_t owned, missing, blocks;
    struct strings former; /* column, value...: earlier constants whose rows count as the feed's */

    /* From removals_apply. */
    char *hold; /* all the reasons why they need approval, or NULL */
    int64_t removed, protected_rows;
    struct strings sample; /* of the keys that would go or, once they have gone, of those that stay */
    struct losses losses;
};

void removals_free(struct removals *removals);

/* Whether this transaction is the one to list the run's missing keys. Waits for another that is at it. */
MUST_CHECK bool removals_claim_list(struct db *db, int64_t run, bool *is_claimed, struct error *err);

/* Fills in what the ledger has for `removals->run`. */
MUST_CHECK bool removals_load(struct db *db, struct removals *removals, struct error *err);

/* These lock the run's row, so they belong at the transaction's end. */
MUST_CHECK bool removals_record_list(struct db *db, const struct removals *removals, struct error *err);
MUST_CHECK bool removals_record(struct db *db, const struct removals *removals, struct error *err);

/*
 * Releases held removals. If `*is_direct`, the run has passed to `batch`, and the caller must apply its jobs
 * under a lease. A refusal is an ERROR_FAILED.
 */
MUST_CHECK bool removals_approve(struct db *db, int64_t run, uint64_t batch, int64_t heartbeat_ms,
                                 bool *is_direct, struct error *err);

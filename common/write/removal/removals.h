/*
 * A run's removals: which stored rows have left the feed, whether they may go, and their going. The rows are
 * listed before the run's first write, and removed after its last. All calls belong in the caller's
 * transaction.
 */
#pragma once

#include "common/ledger/past.h"
#include "common/ledger/removals.h"
#include "common/write/removal/keys.h"

/* What the ledger knows of the resource's earlier runs. */
struct past removals_past(struct db *db, const struct mapping *mapping, int64_t run, bool is_dry_run);

/* The other values that earlier runs gave those of its constants that may have changed. */
MUST_CHECK bool removals_find_constants(struct past past, const struct mapping *mapping,
                                        struct constants *earlier, struct error *err);

/* Makes the run's list of missing keys from its list of the feed's keys. */
MUST_CHECK bool removals_list(struct db *db, const struct mapping *mapping, struct removals *removals,
                              struct error *err);

/* Removes all the listed rows that can be removed. If it sets `hold`, or in a dry run, it leaves all as they
 * were. */
MUST_CHECK bool removals_apply(struct db *db, const struct mapping *mapping, struct removals *removals,
                               struct error *err);

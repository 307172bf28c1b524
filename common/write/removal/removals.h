/*
 * A run's removals: which stored rows have left the feed, whether they may go, and their going. The rows are
 * listed before the run's first write, and removed after its last. All calls belong in the caller's
 * transaction.
 */
#pragma once

#include "common/write/removal/keys.h"
#include "common/write/removal/losses.h"

/* What earlier runs of the resource had for its constants. A zeroed one is empty and ready. */
struct constants {
    struct strings values;   /* column, value, column, value...; none is the present one */
    struct strings changing; /* the columns whose constants are known to change */
};

void constants_free(struct constants *constants);

struct removals {
    /* Given. */
    int64_t run, read, inserted; /* run 0 is a dry run */
    bool has_keyless_rejects;
    struct strings neighbours; /* see footprint_neighbours */
    char *inserter;            /* another resource that has inserted rows which this one would own; or NULL */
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

/* Makes the run's list of missing keys from its list of the feed's keys. */
MUST_CHECK bool removals_list(struct db *db, const struct mapping *mapping, const struct constants *earlier,
                              struct removals *removals, struct error *err);

/* Removes all the listed rows that can be removed. If it sets `hold`, or in a dry run, it leaves all as they
 * were. */
MUST_CHECK bool removals_apply(struct db *db, const struct mapping *mapping, struct removals *removals,
                               struct error *err);

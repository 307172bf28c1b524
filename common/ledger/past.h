/* What a resource's earlier runs tell about its present one. */
#pragma once

#include "common/write/removal/removals.h"

struct past {
    struct db *db;
    const struct resource *resource;
    const struct table *table;
    int64_t run; /* the present one; 0 for a dry run, which may find no ledger, and then no past */
};

/* The columns that the last whole file had fields for, and those of any later file that may not have landed
 * in full. */
MUST_CHECK bool past_filled_columns(struct past past, struct strings *columns, struct error *err);

/* The other values of the constants outside the key that rows may still have, unless `owns` is set for them.
 */
MUST_CHECK bool past_constants(struct past past, const struct mapping *mapping, struct constants *constants,
                               struct error *err);

/*
 * Names another resource that has inserted rows which this one would take for its own, or leaves `*name`
 * NULL. It must be among the `neighbours` or have run beside this one, or it would be this one under an
 * earlier name.
 */
MUST_CHECK bool past_inserter(struct past past, const struct strings *neighbours, char **name,
                              struct error *err);

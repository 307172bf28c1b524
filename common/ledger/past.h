/* What a resource's earlier runs tell about its present one. */
#pragma once

#include "common/config/config.h"
#include "common/pg/db.h"

struct past {
    struct db *db;
    const struct resource *resource;
    const char *table;
    int64_t run;     /* the present one */
    bool is_dry_run; /* it has no number, and may find no ledger; then there is no past */
};

/* The columns that the last whole file had fields for, and those of any later file that may not be written in
 * full. */
MUST_CHECK bool past_filled_columns(struct past past, struct strings *columns, struct error *err);

/* What earlier runs of the resource had for its constants. A zeroed one is empty and ready. */
struct constants {
    struct strings values;   /* column, value, column, value...; none is the present one */
    struct strings changing; /* the columns whose constants are known to change */
};

void constants_free(struct constants *constants);

/* Adds the values that rows may still have from earlier runs, for the constants in `present` (column,
 * value...). */
MUST_CHECK bool past_constants(struct past past, const struct strings *present, struct constants *constants,
                               struct error *err);

/*
 * Names another resource that has inserted rows which fit `owner` (see struct footprint), or leaves `*name`
 * NULL. It must be among the `neighbours` or have run beside this one; otherwise it would be this one under
 * an earlier name.
 */
MUST_CHECK bool past_inserter(struct past past, const struct strings *neighbours, const struct strings *owner,
                              char **name, struct error *err);

/* Turns a rowset's natural keys into ids, with a query for each lookup. */
#pragma once

#include "common/write/rowset.h"

struct resolving {
    const struct mapping *mapping;
    struct db *db;
    struct rowset *rowset;
    struct outcome *outcome;
    /* What becomes of a row whose parent would be in its own table, and is not. */
    enum {
        RESOLVE_OR_WAIT,
        RESOLVE_ROOTS, /* likewise, but creates those that no row of the rowset will bring */
        RESOLVE_OR_REFUSE,
        RESOLVE_DRY_RUN, /* it gets NULL, as does a row whose parent would be created */
        RESOLVE_QUIETLY, /* it waits; one with a parent to create elsewhere gets NULL; none is refused */
    } mode;
    size_t ready, waiting; /* rows, in the last call */
    int64_t skipped;       /* rows that the resource's mode leaves out, in all calls */
};

/* Gives each row that has no ids yet its stored values, or refuses it, or leaves it waiting. */
MUST_CHECK bool references_resolve(struct resolving *resolving, struct error *err);

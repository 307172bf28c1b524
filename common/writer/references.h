/* Turns a batch's natural keys into ids, with a query for each lookup. */
#pragma once

#include "common/writer/batch.h"

struct resolving {
    const struct mapping *mapping;
    struct db *db;
    struct batch *batch;
    struct outcome *outcome;
    /* What becomes of a row whose parent would be in its own table, and is not. */
    enum {
        RESOLVE_OR_WAIT,
        RESOLVE_ROOTS, /* likewise, but creates those that no row of the batch will bring */
        RESOLVE_OR_REFUSE,
        RESOLVE_PREVIEW, /* it gets NULL, as does a row whose parent would be created */
        RESOLVE_QUIETLY, /* it waits, and so does any other; nothing is created or refused */
    } mode;
    size_t ready, waiting; /* rows, in the last call */
};

/* Gives each row that has no ids yet its stored values, or refuses it, or leaves it waiting. */
MUST_CHECK bool references_resolve(struct resolving *resolving, struct error *err);

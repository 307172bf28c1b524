/* Takes records to the writer in batches, and books what it refuses. */
#pragma once

#include "common/apply/rows.h"
#include "common/ledger/rejects.h"

struct landing {
    struct outcome outcome; /* first, so that `refuse` finds the rest */
    const struct target *target;
    struct db *db;
    enum conflicts { CONFLICTS_ARE_DEFERRED, CONFLICTS_STAY_DEFERRED, CONFLICTS_ARE_REJECTED } conflicts;
    struct rowset rowset;
    struct rejects rejects;
    struct buffer deferred;
    struct buffer stuck; /* the ordinals that stay deferred, with commas */
    int64_t deferred_count;
};

struct landing landing_start(const struct target *target, struct db *db, enum conflicts conflicts);
MUST_CHECK bool landing_add(struct landing *landing, struct text record, enum row_hint hint,
                            struct error *err);
MUST_CHECK bool landing_flush(struct landing *landing, struct error *err);
void landing_free(struct landing *landing);

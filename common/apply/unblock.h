/* Orders rows that wait for each other's unique values: each comes after the one that makes way for it. */
#pragma once

#include "common/base/error.h"

struct blocked_row {
    uint64_t ordinal;
    int64_t stored, holder; /* name the row's own stored version and the one in its way; 0 for none */
    uint32_t bytes;
    uint32_t mark; /* for order_blocked_rows, which needs it to be 0 */
};

/* `ring` rows can only move all at once; the others can move one after another. */
typedef bool unblocked_visit(void *context, struct blocked_row *const *blocked, size_t count, bool ring,
                             struct error *err);

/* Leaves out the rows that wait, directly or not, for one that is not among them. Sorts `blocked`. */
MUST_CHECK bool order_blocked_rows(struct blocked_row *blocked, size_t count, unblocked_visit *visit,
                                   void *context, struct error *err);

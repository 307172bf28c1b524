/* What the plan knows of the stored rows that have left the feed. */
#pragma once

#include "common/base/spool.h"
#include "common/write/removal/removals.h"

struct plan;

/* Entries of any length, in a spool. A zeroed one is empty and ready. */
struct spooled_list {
    struct spool spool;
    struct buffer pending;
};

MUST_CHECK bool spooled_list_add(struct spooled_list *spooled_list, struct text first, struct text second,
                                 struct error *err);
void spooled_list_free(struct spooled_list *spooled_list);

/* Keys are listed as missing only if the scan saw the whole table. */
struct missing_rows {
    struct spooled_list left_out; /* the records that `where` skips, which count as present */
    struct spooled_list missing;  /* stored keys */
    bool has_open_keys;
    bool
        has_other_constants; /* earlier runs had other constants, so rows with those may be this feed's too */
    bool is_listed;          /* a scan has listed the missing keys */
    int64_t owned, missing_count;
};

/* Goes through a scan's removable rows: each is its key's fingerprint and then its stored key. */
MUST_CHECK bool missing_rows_find(struct plan *plan, struct spooled_list *removable, struct error *err);

/* Whether the run may have rows to remove. */
bool missing_rows_is_possible(const struct plan *plan);

/*
 * Stores the missing keys in the ledger or, without a scan, all the feed's keys. Fills in what `removals`
 * needs to know of them.
 */
MUST_CHECK bool missing_rows_store(struct plan *plan, struct removals *removals, struct error *err);
void missing_rows_free(struct missing_rows *missing_rows);

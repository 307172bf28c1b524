/* What the plan knows of the stored rows that have left the feed. */
#pragma once

#include "common/base/spool.h"
#include "common/removal/removals.h"

struct plan;

/* Entries of any length, in a spool. A zeroed one is empty and ready. */
struct pile {
    struct spool spool;
    struct buffer pending;
};

MUST_CHECK bool pile_add(struct pile *pile, struct text first, struct text second, struct error *err);
void pile_free(struct pile *pile);

/* A zeroed one is empty and ready. */
struct absence {
    struct pile left_out; /* the records that `where` skips, which count as present */
    struct pile missing;  /* stored keys */
    bool has_open_keys;
    bool has_other_constants; /* earlier runs had, so rows with those may be this feed's too */
    bool is_listed;           /* a scan has found them */
    int64_t owned, missing_count;
};

/* Goes through a scan's removable rows: each is its key's fingerprint and then its stored key. */
MUST_CHECK bool absence_find(struct plan *plan, struct pile *removable, struct error *err);

/* Whether the run needs a last phase. */
bool absence_is_possible(const struct plan *plan);

/* Stores the missing keys or, without a scan, all the feed's. Fills in what the survey is given of them. */
MUST_CHECK bool absence_store(struct plan *plan, struct removals *removals, struct error *err);
void absence_free(struct absence *absence);

/* Decides, once a run's rows have landed, which stored rows have left the feed and whether they may go. */
#pragma once

#include "common/removal/keys.h"

struct removals {
    /* Given. */
    int64_t run, read, inserted;
    bool has_keyless_rejects;
    int64_t owned; /* 0 without a scan */
    /* The scan gave the missing keys and the next two; else the producer gave the feed's keys. */
    bool is_listed;
    int64_t missing, blocks;
    /* Found. */
    char *hold; /* why they need approval, or NULL; the caller frees it */
};

/* Finds the faults in `missing` and `scope` that show without a feed. */
MUST_CHECK bool removals_check(struct db *db, const struct mapping *mapping, struct error *err);

/* Fails where a run would hold every deletion, for want of a privilege. */
MUST_CHECK bool removals_check_cascades(struct db *db, const struct mapping *mapping, struct error *err);

/* In the caller's transaction. */
MUST_CHECK bool removals_survey(struct db *db, const struct mapping *mapping, struct removals *removals,
                                struct error *err);

/* Counts the missing keys in a range of places that are still stored, and names the first: "sku = A". */
MUST_CHECK bool removals_sample(struct db *db, const struct mapping *mapping, int64_t run, int64_t from,
                                int64_t to, struct strings *sample, int64_t *count, struct error *err);

enum { REMOVALS_SAMPLED = 10 };
#define LAST_PLACE ((int64_t)INT32_MAX * KEYS_PER_BLOCK)

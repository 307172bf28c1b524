/*
 * Reads a whole feed and keeps what `init` needs to know of its fields: their types, and how well they tell
 * the records apart. For the latter, a hash of each value of the likeliest key fields goes to a spool.
 */
#pragma once

#include "common/base/spool.h"
#include "common/map/list.h"
#include "common/read/feed.h"
#include "ctl/init/guess.h"

enum { PROFILE_KEY_CANDIDATES = 16 };

struct field_profile {
    char *name;
    struct guess guess;
    bool has_gaps, has_lists, has_subtrees;
    size_t candidate; /* its place among the key's candidates, or NOT_FOUND */
};

/* A zeroed one is ready. */
struct profile {
    struct field_profile *fields;
    size_t field_count;
    char *format, *records;
    bool point_is_usual;
    uint64_t rows, bad_rows;
    char *first_problem;

    size_t candidate_count; /* of the fields that may be the key */
    struct spool hashes;    /* of the candidates' values, row by row */

    enum feed_shape shape;
    struct buffer pending, wrapped;
    struct list_reader outer, inner;
};

/* Fills a zeroed profile. Call profile_free even after a failure. */
MUST_CHECK bool profile_feed(struct profile *profile, const struct feed_settings *settings,
                             struct error *err);
void profile_free(struct profile *profile);

/* Counts the different values that a key of these candidates would have. Bit i stands for candidate i. */
MUST_CHECK bool profile_distinct(const struct profile *profile, unsigned candidates, uint64_t *count,
                                 struct error *err);

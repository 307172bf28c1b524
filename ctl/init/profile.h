/* What a whole feed shows of its fields. */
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

    size_t candidates[PROFILE_KEY_CANDIDATES], candidate_count; /* fields, the likeliest first */
    struct spool hashes;                                        /* of the candidates' values, row by row */

    enum feed_shape shape;
    struct buffer pending, wrapped;
    struct list_reader outer, inner;
};

MUST_CHECK bool profile_feed(struct profile *profile, const struct feed_settings *settings,
                             struct error *err);
void profile_free(struct profile *profile);

/* How many different values the rows have in a set of the candidates, given as bits. */
MUST_CHECK bool profile_distinct(const struct profile *profile, unsigned candidates, uint64_t *count,
                                 struct error *err);

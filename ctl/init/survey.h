/* What a whole feed shows of its fields. */
#pragma once

#include "common/base/spool.h"
#include "common/feed/feed.h"
#include "common/mapping/list.h"
#include "ctl/init/guess.h"

enum { SURVEY_KEY_CANDIDATES = 16 };

struct surveyed_field {
    char *name;
    struct guess guess;
    bool has_gaps, has_lists, has_subtrees;
    size_t candidate; /* its place among the key's candidates, or NOT_FOUND */
};

/* A zeroed one is ready. */
struct survey {
    struct surveyed_field *fields;
    size_t field_count;
    char *format, *records;
    bool point_is_usual;
    uint64_t rows, bad_rows;
    char *first_problem;

    size_t candidates[SURVEY_KEY_CANDIDATES], candidate_count; /* fields, the likeliest first */
    struct spool hashes;                                       /* of the candidates' values, row by row */

    enum feed_shape shape;
    struct buffer pending, wrapped;
    struct list_reader outer, inner;
};

MUST_CHECK bool survey_feed(struct survey *survey, const struct feed_settings *settings, struct error *err);
void survey_free(struct survey *survey);

/* How many different values the rows have in a set of the candidates, given as bits. */
MUST_CHECK bool survey_distinct(const struct survey *survey, unsigned candidates, uint64_t *count,
                                struct error *err);

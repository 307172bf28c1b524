/* A `records` that names several places, with a star for any name, two slashes for any depth, or a bar. */
#pragma once

#include "common/read/feed.h"

enum { PATTERN_MOST_STEPS = 64 };

/* The steps that the next name may match, one bit for each. */
typedef uint64_t step_set;

struct pattern {
    struct text names[PATTERN_MOST_STEPS];
    step_set first;
    step_set ends; /* these follow the last step of each path, and have no name */
    step_set deep; /* these may match at any depth */
    bool has_keys; /* a path ends in a star, so the names of records tell something */
};

bool is_pattern(const char *setting);

/* It borrows `setting`. */
MUST_CHECK bool pattern_parse(struct pattern *pattern, const char *setting, struct error *err);

/* What may match within a child of this name. If that includes one of `ends`, the child is a record. */
step_set pattern_step(const struct pattern *pattern, step_set steps, struct text name);

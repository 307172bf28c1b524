/*
 * A `records` setting that names several places: a star stands for any name, two slashes for any depth, and
 * a bar separates alternatives.
 *
 * It is matched while parsing, like a regular expression without backtracking. The steps of all alternatives
 * are numbered in one row, and each open element keeps the set of steps that its children may match next.
 */
#pragma once

#include "common/read/feed.h"

enum { PATTERN_MOST_STEPS = 64 };

/* The steps that the next name may match, one bit for each. */
typedef uint64_t step_set;

struct pattern {
    struct text names[PATTERN_MOST_STEPS];
    step_set first; /* the first step of each path */
    step_set ends;  /* these follow the last step of each path, and have no name */
    step_set deep;  /* these may match at any depth */
    bool has_keys;  /* a path ends in a star, so JSON records get their names as the field #key */
};

bool is_pattern(const char *setting);

/* Borrows `setting`. Fails only if that has too many steps. */
MUST_CHECK bool pattern_parse(struct pattern *pattern, const char *setting, struct error *err);

/*
 * Given a parent's `steps`, those of its child `name`. If they include one of `ends`, the child is a record.
 */
step_set pattern_step(const struct pattern *pattern, step_set steps, struct text name);

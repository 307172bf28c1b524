/* The `each` setting: the steps that turn one record into several rows. docs/each.md explains them. */
#pragma once

#include "common/base/list.h"

enum { EACH_MOST_STARS = 3 };

enum each_kind { EACH_LIST, EACH_SPLIT, EACH_ANCESTORS, EACH_FAMILY, EACH_KINDS };

struct each_step {
    enum each_kind kind;
    struct strings from[EACH_KINDS]; /* only that of its kind is set */
    struct strings as;               /* one for each field, or for each * of a family's patterns */
    char *by, *parts, *pairs;
    struct strings names;
};

struct each_steps {
    struct each_step *items;
    size_t count;
};

static inline const struct strings *each_sources(const struct each_step *step)
{
    return &step->from[step->kind];
}

extern const struct setting_kind kind_each;

/*
 * How many rows met each outcome. In a completed run, `read` is the sum of the six counts after it. `removed`
 * stands apart, because it counts rows of the table that the feed lacks.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EACH_COUNT(X) \
    X(read) X(inserted) X(updated) X(unchanged) X(superseded) X(skipped) X(rejected) X(removed)

struct counts {
#define DECLARE(name) int64_t name;
    EACH_COUNT(DECLARE)
#undef DECLARE
};

static inline void counts_add(struct counts *sum, const struct counts *more)
{
#define ADD(name) sum->name += more->name;
    EACH_COUNT(ADD)
#undef ADD
}

/* The rows of the feed whose outcome is known. */
static inline int64_t counts_settled(const struct counts *counts)
{
    return counts->inserted + counts->updated + counts->unchanged + counts->superseded + counts->skipped +
           counts->rejected;
}

/* Progress from 0 to 100. A run without rows is at 0 until it is complete. */
static inline int64_t counts_percent(const struct counts *counts, bool is_complete)
{
    return counts->read ? counts_settled(counts) * 100 / counts->read : is_complete ? 100 : 0;
}

/*
 * A dry run: the plan's chunks go to a writer that only counts, and its removals are tried and rolled back.
 */
#pragma once

#include "producer/deliver/sender.h"

/* Rows that would change. A zeroed one is empty and ready. */
struct samples {
    struct sample *items;
    size_t count;
};

/* Fills in the summary's counts and groups of rejects. */
MUST_CHECK bool dry_run_plan(struct plan *plan, struct summary *summary, struct samples *samples,
                             struct error *err);

void samples_to_json(const struct samples *samples, struct json *json);
void samples_print(const struct samples *samples);
void samples_free(struct samples *samples);

struct sample {
    uint64_t line;
    bool is_new;
    struct sample_value {
        char *column, *stored, *fed;
        bool in_key;
    } * values; /* the key's, and those that differ */
    size_t value_count;
};

enum { MOST_SAMPLES = 10 };

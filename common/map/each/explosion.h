/*
 * Takes records through all the steps of `each`, and gives the resulting rows to a sink. An explosion serves
 * one header: call explosion_open, then explosion_take for each record, then explosion_free.
 */
#pragma once

#include "common/config/config.h"
#include "common/map/each/stage.h"
#include "common/read/fill_down.h"

struct explosion {
    const struct feed_sink *sink;
    struct wide_row row;
    size_t own_count; /* how many of the row's fields are the feed's own */
    struct stage *stages;
    size_t stage_count;
    size_t *fill_places;
    struct fill_down fill;
    size_t *used, used_count; /* the places that the sink reads */
    bool marks_numbers;       /* rows say which of their values were JSON numbers */
    bool has_enough;          /* the sink wants no more rows */
    size_t members, bytes;    /* made from the current record so far, which is limited */
};

/*
 * Start from a zeroed explosion with `sink` set. The sink gets a header of the feed's fields and those of the
 * members' fields that are `wanted`, which must outlive the explosion. Free it after a failure too.
 */
MUST_CHECK bool explosion_open(struct explosion *explosion, const struct resource *resource,
                               const struct strings *wanted, const struct feed_header *header,
                               struct error *err);
enum feed_next explosion_take(struct explosion *explosion, const struct feed_record *record,
                              struct error *err);

/* Adds the wanted fields that no member has had so far. A stage that has had no members adds nothing. */
void explosion_find_missing(const struct explosion *explosion, struct strings *missing);

/* Leaves it zeroed. */
void explosion_free(struct explosion *explosion);

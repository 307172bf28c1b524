/* Takes the records under one header through all the stages, and gives a sink the rows. */
#pragma once

#include "common/config/config.h"
#include "common/map/each/stage.h"
#include "common/read/fill_down.h"

struct explosion {
    const struct feed_sink *sink;
    struct wide_row row;
    size_t own_count; /* of the feed's fields */
    struct stage *stages;
    size_t stage_count;
    size_t *fill_places;
    struct fill_down fill;
    size_t *used, used_count; /* the places that the sink reads */
    bool marks_numbers, has_enough;
    size_t members, bytes; /* that the record in hand has cost */
};

/* Set only `sink` first; it is given the header. Of the members' fields, only the `wanted` are kept. */
MUST_CHECK bool explosion_open(struct explosion *explosion, const struct resource *resource,
                               const struct strings *wanted, const struct feed_header *header,
                               struct error *err);
enum feed_next explosion_take(struct explosion *explosion, const struct feed_record *record,
                              struct error *err);

/* Lists the fields that no member has had, of the stages that have had members. */
void explosion_find_missing(const struct explosion *explosion, struct strings *missing);

/* Leaves it zeroed. */
void explosion_free(struct explosion *explosion);

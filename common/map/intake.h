/* From the reader's records to the mapping's: `fill_down`, `where`, and what a format marks as numbers. */
#pragma once

#include "common/map/resolve.h"
#include "common/read/fill_down.h"

struct sieve {
    const struct resource *resource;
    const struct resolution *resolution;
    struct text *mapped;
    bool point_is_usual;
    struct fill_down fill;
    /* For each of the mapping's fields. */
    struct number_field {
        bool is_watched, wants_comma, had_point, had_open_text;
        bool drops_thousandths, keeps_zeros; /* each of at least one column that reads it */
        struct buffer respelt;
    } * numbers;
};

/* Tells the reader which fields are wanted, and how. */
MUST_CHECK bool sieve_open(struct sieve *sieve, const struct resource *resource,
                           const struct resolution *resolution, const struct feed_header *header,
                           struct error *err);

/* Fills in all but the ordinal; the record lives until the next call. False if `where` leaves it out. */
bool sieve_pass(struct sieve *sieve, const struct feed_record *read, struct record *record);

/* Lets the format's own numbers count as evidence. Call once no thread is converting. */
void sieve_testify(const struct sieve *sieve);

/* Leaves it zeroed. */
void sieve_close(struct sieve *sieve);

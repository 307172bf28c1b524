/* From the reader's records to the mapping's: `fill_down`, `where`, and the values that a format marks as
 * numbers. */
#pragma once

#include "common/map/resolve.h"
#include "common/read/fill_down.h"

/* A zeroed one is closed. */
struct record_filter {
    const struct resource *resource;
    const struct resolution *resolution;
    struct text *fields; /* of the record in hand, in the mapping's order */
    size_t field_count;
    bool point_is_usual;
    struct fill_down fill;
    /* For each field. JSON and xlsx have real numbers, whose mark is a point whatever the text beside them
     * uses. */
    struct number_field {
        bool is_watched;    /* a column of numbers reads it, and has no decimal mark yet */
        bool wants_comma;   /* such a column reads it with a decimal comma */
        bool had_point;     /* in a real number */
        bool had_open_text; /* a value was text with two readings, such as 1,250 */
        bool drops_thousandths,
            keeps_zeros; /* some column that reads it has under three decimals; some other may have more */
        struct buffer respelt;
    } * numbers;
};

/* Tells the reader which fields are wanted, and how. */
MUST_CHECK bool filter_open(struct record_filter *filter, const struct resource *resource,
                            const struct resolution *resolution, const struct feed_header *header,
                            struct error *err);

/* Fills in all but the ordinal; the record lives until the next call. False if `where` leaves it out. */
bool filter_pass(struct record_filter *filter, const struct feed_record *read, struct record *record);

/* Lets the format's own numbers count as evidence. Call once no thread is converting. */
void filter_add_evidence(const struct record_filter *filter);

/* Leaves it zeroed, so it can be opened again. */
void filter_close(struct record_filter *filter);

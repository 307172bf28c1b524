/*
 * Turns the paths within a tree's records into the feed's fields, and each tape into a record for the sink.
 *
 * Call fields_list and fields_offer; then fields_want_head and, if that is true, walk the whole document
 * into fields_take_head; then fields_want_records, and walk the records into fields_deliver. A selection is
 * a field with a predicate, as in "picture[2]". The head is all that lies outside the records.
 */
#pragma once

#include "common/read/tree/selector.h"

struct field {
    const char *name;
    struct path *path;
    struct selector selector;
    bool is_selection, was_found;
    bool is_of_head; /* its path starts at the document, so all records have the same value */
    size_t rendered_at;
};

/* A path that is imported, and one that is not though it differs only in case. */
struct case_variant {
    const struct path *used, *other;
};

struct fields {
    const struct feed_sink *sink;
    struct path *records;
    struct field *all;
    size_t count;
    uint64_t signature; /* differs if the records or the expected fields do */

    enum feed_shape *shapes;
    size_t *used, used_count; /* the places of the fields that the sink wants from each record */
    struct buffer head_values;
    struct case_variant *case_variants;
    size_t case_variant_count;
    struct text *values;
    bool *is_number;
    struct matches matches;
    struct buffer rendered;
};

/* Fills in one with only `sink` and `records` set. It leaves out the selections in `absent`. */
void fields_list(struct fields *fields, const struct paths *paths, const struct strings *absent);

/* Gives the sink the header. */
MUST_CHECK bool fields_offer(struct fields *fields, const char *format, struct error *err);

/* Marks the paths that the sink wants from outside the records, and tells whether there are any. */
bool fields_want_head(struct fields *fields, struct paths *paths);

/* A walk's `deliver`, with the fields as `context`: takes those values from a tape of the whole document. */
enum feed_next fields_take_head(void *context, struct tape *tape, struct error *err);

/* Marks the paths that the sink wants from each record. */
void fields_want_records(struct fields *fields, struct paths *paths);

/* A walk's `deliver`, with the fields as `context`: sends the sink one record. */
enum feed_next fields_deliver(void *context, struct tape *tape, struct error *err);

/* Adds the selections that no record had, and tells whether there were any. */
bool fields_note_absent(const struct fields *fields, struct strings *absent);

void fields_free(struct fields *fields);

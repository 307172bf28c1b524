/*
 * The `fill_down` setting. Some feeds give a product's fields only in its first record, and leave them empty
 * in the records of its further variants. This copies them into those records.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/read/feed.h"

struct fill_down {
    const size_t *places;
    size_t count, name_count;
    struct text *all;
    bool *is_left_alone; /* for each of `places` */
    /* Of the product whose rows are being read. */
    struct buffer *first_row;
    char *inherited_problem;
};

/*
 * `places`, which it borrows, are those of the fields to fill. Call it from the sink's `header`, after
 * setting the shapes: it asks the reader for these fields too.
 */
void fill_down_open(struct fill_down *fill, const size_t *places, size_t count,
                    const struct feed_header *header);

/* Call it for each record in order. It may repoint `read`'s fields and problem, until the next call. */
void fill_down_apply(struct fill_down *fill, struct feed_record *read);
void fill_down_free(struct fill_down *fill);

/* `fill_down`: gives the rows that continue a product the fields of its first row. */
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

/* Borrows `places`, and asks for those fields unless they have a shape already. */
void fill_down_open(struct fill_down *fill, const size_t *places, size_t count,
                    const struct feed_header *header);

/* What it puts in `read` lives until the next call. */
void fill_down_apply(struct fill_down *fill, struct feed_record *read);
void fill_down_free(struct fill_down *fill);

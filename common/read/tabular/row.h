/* One row of a format that is a grid of cells, as the supplier wrote it: a title, the header or a record. */
#pragma once

#include "common/read/feed.h"

struct tabular_row {
    uint64_t line, last_line;
    struct text *cells; /* room for FEED_MAX_FIELDS; whoever is handed the row may change them */
    size_t count;
    const char *problem; /* why it must be rejected, such as wrong quotes; or NULL */

    /* Only in CSV. */
    bool has_quoted_line_end;
    bool is_spaced; /* it has a quoted line end, and a space stands between a delimiter and a quote */
};

/* The number of cells without the empty ones at the end. */
static inline size_t row_used_count(const struct tabular_row *row)
{
    size_t count = row->count;
    while (count && !row->cells[count - 1].length)
        count--;
    return count;
}

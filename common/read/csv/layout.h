/* Finds a CSV feed's delimiter and its header from its first rows. */
#pragma once

#include "common/read/csv/splitter.h"
#include "common/read/reader.h"
#include "common/read/tabular/header_row.h"

struct csv_layout {
    struct dialect dialect;
    struct first_rows first;
    size_t title_rows;   /* rows above the header, blank ones aside */
    size_t padded_count; /* rows have this many cells because a delimiter trails each but the header; or 0 */
};

/* Takes nothing from the decoder but a "sep=;" line and `skip_lines`. */
MUST_CHECK bool layout_find(struct decoder *decoder, const struct feed_settings *settings,
                            const struct feed_sink *sink, struct csv_layout *layout, struct error *err);

/*
 * Finds a CSV feed's delimiter and its header from its first rows.
 *
 * Each depends on the other, so the rows are split once with each usual delimiter, and a header is sought in
 * each result. The delimiter wins whose header has the most names that the import expects; then the one that
 * puts most cells into that header's columns; then the one with the widest header. A tie fails the feed, and
 * asks for `delimiter`.
 */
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

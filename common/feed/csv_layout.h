/* Finds a CSV feed's delimiter and its header from its first rows. */
#pragma once

#include "common/feed/reader.h"

struct layout {
    char delimiter;
    size_t title_rows;   /* rows above the header, blank ones aside */
    size_t padded_count; /* rows have this many cells because a delimiter trails each but the header; or 0 */
};

/* `delimiter` is the configured one, or 0. Takes nothing from the decoder but a "sep=;" line. */
MUST_CHECK bool layout_find(struct decoder *decoder, char delimiter, const struct feed_sink *sink,
                            struct layout *layout, struct error *err);

bool is_usable_delimiter(char delimiter);

/* Reads references to cells, such as "B7", and to ranges, such as "B7:D9". */
#pragma once

#include "common/base/text.h"

/* Rows count from 1 and columns from 0. Both ends are included. */
struct range {
    uint32_t top, bottom;
    uint16_t left, right;
};

/* Takes the letters off the front. At least FEED_MAX_FIELDS if they name no column. */
size_t take_column(struct text *reference);

/* A single cell is a range too. */
MUST_CHECK bool parse_range(struct text reference, struct range *range);

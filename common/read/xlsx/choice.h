/*
 * Finds the sheet that is the feed, and its header. Without the `sheet` setting, that is the visible sheet
 * whose header has the most names that the import expects. If another comes close, the feed fails.
 */
#pragma once

#include "common/read/feed.h"
#include "common/read/xlsx/workbook.h"

struct sheet_choice {
    struct sheet *sheet;
    uint64_t first_line; /* the header's, or without one the first record's. 0: the sheet is empty */
    size_t expected;     /* names in the header that the import looks for */
    size_t width;
};

/* Also reads the chosen sheet's merged ranges. `choice` points into the workbook. */
MUST_CHECK bool choose_sheet(struct workbook *workbook, const struct feed_settings *settings,
                             const struct feed_sink *sink, struct sheet_choice *choice, struct error *err);

/* Finds the sheet that is the feed, and its header. */
#pragma once

#include "common/read/feed.h"
#include "common/read/xlsx/workbook.h"

struct sheet_choice {
    struct sheet *sheet;
    uint64_t first_line; /* the header's, or without one the first record's. 0: the sheet is empty */
    size_t expected;     /* names in the header that the import looks for */
    size_t width;
};

MUST_CHECK bool choose_sheet(struct workbook *workbook, const struct feed_settings *settings,
                             const struct feed_sink *sink, struct sheet_choice *choice, struct error *err);

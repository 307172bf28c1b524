/* One row of a sheet, with each cell as text. */
#pragma once

#include "common/read/csv/splitter.h"

enum cell_fault { CELL_SOUND, CELL_ERROR, CELL_NOT_CALCULATED, CELL_NO_DATE, CELL_DIGITS_LOST };

/* Each array has FEED_MAX_FIELDS items, which are empty beyond the row's `count`. */
struct sheet_row {
    struct row row;
    bool *is_number;
    uint8_t *faults;
    bool has_fault;
};

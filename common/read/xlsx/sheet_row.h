/* One row of a sheet, with each cell as text. */
#pragma once

#include "common/read/tabular/row.h"

enum cell_fault { CELL_SOUND, CELL_ERROR, CELL_NOT_CALCULATED, CELL_NO_DATE, CELL_DIGITS_LOST };

/* Each array has FEED_MAX_FIELDS items, which are empty beyond the row's `count`. */
struct sheet_row {
    struct tabular_row row;
    bool is_number[FEED_MAX_FIELDS];
    uint8_t faults[FEED_MAX_FIELDS]; /* each an enum cell_fault */
    bool has_fault;
};

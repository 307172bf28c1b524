/* Streams a sheet's rows, with each cell as text. */
#pragma once

#include "common/feed/csv_splitter.h"
#include "common/feed/xlsx/workbook.h"

enum cell_fault { CELL_SOUND, CELL_ERROR, CELL_NOT_CALCULATED, CELL_NO_DATE, CELL_DIGITS_LOST };

/* Each array has FEED_MAX_FIELDS items, which are empty beyond the row's `count`. */
struct sheet_row {
    struct row row;
    bool *is_number;
    uint8_t *faults;
    bool has_fault;
};

typedef enum feed_next row_handler(void *context, const struct sheet_row *row, struct error *err);

/* Blank rows are left out. */
MUST_CHECK bool sheet_read(struct workbook *workbook, const struct sheet *sheet, row_handler *handle,
                           void *context, struct error *err);

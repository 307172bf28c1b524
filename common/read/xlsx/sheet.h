/* Streams a sheet's rows, with each cell as text. */
#pragma once

#include "common/read/xlsx/sheet_row.h"
#include "common/read/xlsx/workbook.h"

/* The row is borrowed until the call returns. FEED_ENOUGH ends the reading as a success. */
typedef enum feed_next row_handler(void *context, struct sheet_row *row, struct error *err);

/* Calls `handle` for each row that is not blank. Of a merged range, only the first cell is filled. */
MUST_CHECK bool sheet_read(struct workbook *workbook, struct sheet *sheet, row_handler *handle, void *context,
                           struct error *err);

/*
 * A sheet's merged ranges. Each shows its first cell's value, whatever the file stores in the others.
 *
 * Call merges_read once. Then, for each pass over the sheet, call merges_rewind, and merges_enter_row for
 * every row from the top. The other functions concern the row that was entered last.
 */
#pragma once

#include "common/read/xlsx/part.h"
#include "common/read/xlsx/reference.h"
#include "common/read/xlsx/sheet_row.h"

/* A zeroed one has no ranges. */
struct merges {
    struct range *ranges; /* from the top down */
    size_t count, next;
    struct open_range *open; /* those that reach the current row */
    size_t open_count;
};

/* They are listed after the rows, so this takes a pass of its own over the sheet at `path`. */
MUST_CHECK bool merges_read(struct merges *merges, struct package *package, const char *path,
                            struct error *err);
void merges_rewind(struct merges *merges);
void merges_free(struct merges *merges);

/* Makes `row` the current one, and empties its cells that lie hidden under a range. */
MUST_CHECK bool merges_enter_row(struct merges *merges, struct package *package, struct sheet_row *row,
                                 struct error *err);

/* Gives the current row's first `width` cells the values of their ranges. */
MUST_CHECK bool merges_fill_record(const struct merges *merges, struct package *package,
                                   struct sheet_row *row, size_t width, struct error *err);

/* As merges_fill_record, but only in each range's first column, so that no name is repeated. */
void merges_fill_header(const struct merges *merges, struct sheet_row *row);

/* How many ranges that have a value reach from `line`, or from above it, down to the current row. */
size_t merges_count_from(const struct merges *merges, uint64_t line);

/* Splits CSV text into rows and cells with libcsv, and keeps a misplaced quote from merging rows. */
#pragma once

#include "common/read/csv/dialect.h"
#include "common/read/tabular/row.h"

struct splitter;
/* `lines_above` is the number of lines that were skipped, so that line numbers are the file's. */
struct splitter *splitter_new(struct dialect dialect, uint64_t lines_above);
void splitter_free(struct splitter *splitter);
DEFINE_CLEANUP(struct splitter *, splitter_free)

enum split_result { SPLIT_ROW, SPLIT_NEEDS_TEXT, SPLIT_END, SPLIT_FAILED };

/*
 * Takes the next row that is not blank from the front of `text`; the row is borrowed until the next call.
 * After SPLIT_NEEDS_TEXT, call again with more added to what is left. `ended` says that there is no more.
 */
MUST_CHECK enum split_result splitter_next(struct splitter *splitter, struct text *text, bool ended,
                                           struct tabular_row **row, struct error *err);

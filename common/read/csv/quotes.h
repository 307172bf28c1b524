/*
 * Notices feeds that are valid CSV but would be misread, because their writer did not mean its quotes as CSV
 * does. The reader runs these checks only while `quote` is unset, so setting it settles the doubt.
 */
#pragma once

#include "common/read/csv/splitter.h"

/*
 * Fails if a row of several lines is more likely several rows, joined by two quotes that are text: an inch
 * sign after an opening quote, or two ditto marks. `width` is the usual number of cells in a row.
 */
MUST_CHECK bool quotes_check_joined_lines(const struct tabular_row *row, struct dialect dialect, size_t width,
                                          struct error *err);

/* Fails if whole columns are in single quotes. `text` starts with the first record, and may end anywhere. */
MUST_CHECK bool quotes_check_single(struct text text, bool ended, struct dialect dialect, size_t width,
                                    struct error *err);

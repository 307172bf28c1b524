/* Cuts the usual line into cells with memchr, several times as fast as libcsv, which gets all the rest. */
#pragma once

#include "common/read/csv/splitter.h"

/*
 * `line` has no line end. The cells point into it. False if it is blank or has too many cells, or unless each
 * quote in it is the first or last byte of a quoted cell.
 */
bool split_simple_line(struct dialect dialect, struct text line, struct tabular_row *row);

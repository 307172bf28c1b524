/* The fast path of the splitter: cuts an ordinary line into cells with memchr. libcsv gets all others. */
#pragma once

#include "common/read/csv/splitter.h"

/*
 * `line` has no line end, and the cells will point into it. Returns false, which leaves the line to libcsv,
 * if it is blank, has too many cells, or has a quote that is not the first or last byte of a cell.
 */
bool split_simple_line(struct dialect dialect, struct text line, struct tabular_row *row);

/* Makes the fields' names from a header of one row or of several, in CSV and in a workbook alike. */
#pragma once

#include "common/read/csv/splitter.h"

/* Whether `row` only divides the header's names, as "retail" and "trade" do below one "price". */
bool continues_header(const struct strings *names, const struct row *row);

/* Gives "price retail" and "price trade", unless the import looks for one half of such a name alone. */
void join_header_row(struct strings *names, const struct row *row, const struct feed_sink *sink);

/* Adds empty names, up to `width` in all, for columns that the sink may want by their place. */
void add_unnamed_columns(struct strings *names, size_t width, const struct feed_sink *sink);

/* Tells a table's header from the titles and comments above it, in CSV and in a workbook alike. */
#pragma once

#include "common/read/tabular/row.h"

enum { MOST_FIRST_ROWS = 100 };

/* What is kept of a sampled row. */
struct row_traits {
    size_t count, used_count;
    size_t filled;    /* cells that are not empty */
    size_t expected;  /* cells that the import looks for as names */
    size_t numbers;   /* cells that look like numbers or dates */
    size_t indent;    /* empty cells at its start */
    bool is_labelled; /* it has a label and then a value, as in "Currency:", "SEK" */
    bool is_comment, is_broken;
};

/* Blank rows are left out. */
struct first_rows {
    struct row_traits rows[MOST_FIRST_ROWS];
    size_t count;
};

bool looks_like_number(struct text cell);
struct row_traits row_traits_of(const struct tabular_row *row, const struct feed_sink *sink);
size_t rows_with_count(const struct first_rows *first, size_t from, size_t count);

/* The most frequent number of cells, or the greatest of the most frequent. */
size_t usual_count(const struct first_rows *first, size_t from);

/* The rows above the header as `header` has it; without one, the rows above the first record. */
size_t count_title_rows(const struct first_rows *first, const struct feed_settings *settings);

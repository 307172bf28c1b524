/*
 * Finds the header among the titles, notes and comments that suppliers put above it. A reader describes up
 * to MOST_FIRST_ROWS rows with row_traits_of, and count_title_rows chooses among them. Nothing here
 * allocates or fails.
 */
#pragma once

#include "common/read/tabular/row.h"

enum { MOST_FIRST_ROWS = 100 };

/* What matters of a row for telling the header. */
struct row_traits {
    size_t count, used_count;
    size_t filled;    /* cells that are not empty */
    size_t expected;  /* cells that the import looks for as names */
    size_t numbers;   /* cells that look like numbers or dates */
    size_t indent;    /* empty cells at its start */
    bool is_labelled; /* it has a label and then a value, as in "Currency:", "SEK" */
    bool is_comment, is_broken;
};

/* The top of a feed, without its blank rows. */
struct first_rows {
    struct row_traits rows[MOST_FIRST_ROWS];
    size_t count;
};

/* Whether it has only digits and the marks of numbers, dates and times. */
bool looks_like_number(struct text cell);
/* `row` must have at least one cell. */
struct row_traits row_traits_of(const struct tabular_row *row, const struct feed_sink *sink);
/* How many rows, from place `from` on, have `count` cells. */
size_t rows_with_count(const struct first_rows *first, size_t from, size_t count);

/* The most frequent number of cells from place `from` on; in a tie, the greatest. */
size_t usual_count(const struct first_rows *first, size_t from);

/* The number of rows above the header. It is 0 if the `header` setting says where that is, or has none. */
size_t count_title_rows(const struct first_rows *first, const struct feed_settings *settings);

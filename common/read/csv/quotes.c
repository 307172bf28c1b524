#include "common/read/csv/quotes.h"

#include "common/read/scan.h"
#include "common/read/tabular/header_row.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#define CONFIRM_DOUBLE_QUOTES "to \"\\\"\""

/* One line of a row, as it would be read if the quotes around its line ends were text. */
struct line_as_row {
    size_t count;
    uint64_t figures, words; /* a bit for each of the first columns that holds one */
    bool is_filled;
};

struct joined_lines {
    size_t width;
    size_t filled, fitting; /* lines that are not blank, and those of them that have the width */
    struct line_as_row first, last;
};

static void add_cell(struct line_as_row *line, struct text cell)
{
    uint64_t column = line->count < 64 ? (uint64_t)1 << line->count : 0;
    bool has_digit = false, has_letter = false;
    for (size_t at = 0; at < cell.length; at++) {
        has_digit |= isdigit((uint8_t)cell.data[at]) != 0;
        has_letter |= isalpha((uint8_t)cell.data[at]) != 0;
    }
    line->words |= has_letter ? column : 0;
    line->figures |= has_digit && !has_letter ? column : 0;
    line->is_filled |= cell.length > 0;
    line->count++;
}

static void count_line(struct joined_lines *lines)
{
    if (!lines->last.is_filled)
        return;
    if (!lines->filled++)
        lines->first = lines->last;
    lines->fitting += lines->last.count == lines->width;
}

/*
 * Whether the byte at `at`, within quotes, would separate fields. A comma or semicolon before a space is
 * taken for prose, unless the feed puts spaces after its delimiters.
 */
static bool separates(const struct tabular_row *row, char delimiter, const char *at, const char *end)
{
    bool is_prose = (delimiter == ',' || delimiter == ';') && !row->is_spaced && at + 1 < end && at[1] == ' ';
    return *at == delimiter && !is_prose;
}

static void add_joined_cell(struct joined_lines *lines, const struct tabular_row *row, char delimiter,
                            struct text cell)
{
    const char *start = cell.data, *end = start + cell.length;
    for (const char *at = start; at < end; at++) {
        if (!is_line_end(*at) && !separates(row, delimiter, at, end))
            continue;
        /* The pieces next to the quotes are cut from one value either way, so their kind tells nothing. */
        add_cell(&lines->last, start == cell.data ? text_of("?") : text_between(start, at));
        start = at + 1;
        if (is_line_end(*at)) {
            count_line(lines);
            lines->last = (struct line_as_row){ 0 };
        }
    }
    add_cell(&lines->last, text_of("?"));
}

/*
 * A quote that opens a cell and is never meant to close, such as a ditto mark, swallows all lines up to the
 * next such quote. The result often has the right width, so it is valid CSV with one record's key and
 * another's price.
 *
 * To tell that from a real value of several lines, the row is cut again at each line end and each delimiter
 * inside the quotes. It is taken for joined rows if the first line, the last, and over two thirds of all
 * then have the feed's width.
 */
static bool looks_like_rows(const struct tabular_row *row, struct dialect dialect, size_t width)
{
    struct joined_lines lines = { .width = width };
    for (const struct text *cell = row->cells; cell < row->cells + row->count; cell++) {
        if (!memchr(cell->data, '\n', cell->length) && !memchr(cell->data, '\r', cell->length))
            add_cell(&lines.last, *cell);
        else if (memchr(cell->data, dialect.quote, cell->length))
            /* A doubled quote in the value shows a writer that quotes correctly. */
            return false;
        else
            add_joined_cell(&lines, row, dialect.delimiter, *cell);
    }
    count_line(&lines);
    if (lines.first.count != width || lines.last.count != width || 3 * lines.fitting <= 2 * lines.filled)
        return false;
    /* Two lines may fit by chance, as "1,5 m" above "2,5 m" does, so their columns must also be alike. */
    bool differ = (lines.first.figures & lines.last.words) || (lines.first.words & lines.last.figures);
    return lines.filled > 2 || dialect.delimiter == '\t' || !differ;
}

bool quotes_check_joined_lines(const struct tabular_row *row, struct dialect dialect, size_t width,
                               struct error *err)
{
    if (width < 2 || !looks_like_rows(row, dialect, width))
        return true;
    return fail(
        err, ERROR_FAILED,
        "quotes join lines %" PRIu64 " to %" PRIu64 " into one row, though they look like rows of "
        "their own; set `quote` to \"none\" if the feed's quotes are plain text, or " CONFIRM_DOUBLE_QUOTES
        " if this is one row",
        row->line, row->last_line);
}

/* Counts of a column's cells. A quoted value that holds the delimiter is neither closed nor bare. */
struct quoted_column {
    size_t closed, bare;
};

static void count_quotes(struct quoted_column *column, struct text cell)
{
    if (!cell.length)
        return;
    bool is_opened = cell.data[0] == '\'';
    column->closed += is_opened && cell.length > 1 && cell.data[cell.length - 1] == '\'';
    column->bare += !is_opened;
}

/* A column counts as quoted if most of its cells start and end with ' and none starts otherwise. */
bool quotes_check_single(struct text text, bool ended, struct dialect dialect, size_t width,
                         struct error *err)
{
    if (!text.length || !memchr(text.data, '\'', text.length))
        return true;
    /* Single quotes within double ones are text, so those must stay in the cells. */
    dialect.quote = 0;
    CLEANUP(splitter_freep) struct splitter *splitter = splitter_new(dialect, 0);
    CLEANUP(freep) struct quoted_column *columns = allocate(width, sizeof *columns);
    struct error ignored;
    struct tabular_row *row;
    size_t rows = 0, quoted = 0, first = 0;
    for (; rows < MOST_FIRST_ROWS && splitter_next(splitter, &text, ended, &row, &ignored) == SPLIT_ROW;
         rows++)
        for (size_t i = 0; i < MIN(row->count, width); i++)
            if (row->count == width || i == 0)
                count_quotes(&columns[i], row->cells[i]);
    for (size_t i = width; i--;) {
        if (!columns[i].bare && 2 * columns[i].closed > rows) {
            quoted += columns[i].closed;
            first = i;
        }
    }
    return quoted < 2 ||
           fail(err, ERROR_FAILED,
                "the values of field %zu are in single quotes; set `quote` to \"'\" to read what "
                "is within them, or " CONFIRM_DOUBLE_QUOTES " if they belong to the values",
                first + 1);
}

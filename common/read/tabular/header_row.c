#include "common/read/tabular/header_row.h"

#include "common/read/scan.h"

#include <ctype.h>
#include <sys/param.h>

enum { LONGEST_NAME = 255 };

static bool is_expected(struct text cell, const struct feed_sink *sink)
{
    if (!sink->expects || cell.length > LONGEST_NAME || text_valid_length(cell) != cell.length)
        return false;
    char name[LONGEST_NAME + 1];
    *(char *)mempcpy(name, cell.data, cell.length) = '\0';
    return sink->expects(sink->context, name);
}

bool looks_like_number(struct text cell)
{
    size_t digits = 0;
    for (size_t i = 0; i < cell.length; i++) {
        if (isdigit((uint8_t)cell.data[i]))
            digits++;
        else if (!strchr(".,-/: ", cell.data[i]))
            return false;
    }
    return digits > 0;
}

static bool is_label(struct text cell)
{
    return cell.length && cell.data[cell.length - 1] == ':';
}

struct row_traits row_traits_of(const struct tabular_row *row, const struct feed_sink *sink)
{
    struct row_traits traits = { .count = row->count,
                                 .used_count = row_used_count(row),
                                 .is_broken = row->problem };
    traits.is_comment = starts_with(row->cells[0], text_of("#"));
    for (size_t i = 0; i < row->count; i++) {
        traits.indent += !traits.filled && !row->cells[i].length;
        if (row->cells[i].length) {
            if (++traits.filled == 2)
                traits.is_labelled = is_label(row->cells[traits.indent]) && !is_label(row->cells[i]);
            traits.numbers += looks_like_number(row->cells[i]);
            traits.expected += is_expected(row->cells[i], sink);
        }
    }
    return traits;
}

size_t rows_with_count(const struct first_rows *first, size_t from, size_t count)
{
    size_t rows = 0;
    for (size_t i = from; i < first->count; i++)
        rows += first->rows[i].count == count;
    return rows;
}

size_t usual_count(const struct first_rows *first, size_t from)
{
    size_t usual = 0, most = 0;
    for (size_t i = from; i < first->count; i++) {
        size_t count = first->rows[i].count, rows = rows_with_count(first, from, count);
        if (rows > most || (rows == most && count > usual)) {
            usual = count;
            most = rows;
        }
    }
    return usual;
}

/* A spreadsheet pads a title to the table's width; with two columns, that may as well be a header. */
static bool looks_like_title(const struct row_traits *row, size_t usual)
{
    return row->count == usual ? row->filled == 1 && usual > 2 : row->filled == 1 || row->is_comment;
}

/*
 * Whether `lower` should replace `upper` as the header. Rows above the header are dropped, so a record must
 * not win by a value that happens to be a name. It never wins with fewer expected names, nor against a real
 * row that has two. Otherwise it wins over a comment or a title, or with more expected names and some second
 * sign: it is wider, or `upper` has none of them.
 */
static bool is_better_header(const struct row_traits *lower, const struct row_traits *upper, size_t usual)
{
    if (lower->expected < upper->expected)
        return false;
    if (upper->is_comment && !lower->is_comment && 2 * lower->expected > lower->filled)
        return true;
    if (upper->expected > 1 && !upper->is_comment)
        return false;
    if (looks_like_title(upper, usual) && lower->filled > 1 && lower->count == usual)
        return true;
    if (lower->expected == upper->expected)
        return false;
    if (lower->filled > upper->filled)
        return true;
    return !upper->expected && (lower->count != upper->count || 2 * lower->expected > lower->filled);
}

/*
 * Whether the rows from `upper` to just above `lower` are notes, such as "Currency:", "SEK", and `lower` has
 * names. Expected names decide where they can. Otherwise `lower` must have no numbers, and each note of
 * several cells needs two of three signs: it has a label, it is narrower than `lower`, and numbers follow
 * below `lower`.
 */
static bool ends_notes(const struct first_rows *first, size_t upper, size_t lower)
{
    const struct row_traits *top = &first->rows[upper], *names = &first->rows[lower];
    if (names->is_labelled || names->filled < 2 || names->expected < top->expected)
        return false;
    if (top->is_labelled && names->expected > MAX(top->expected, 1))
        return true;
    if (names->numbers || names->indent > top->indent || (top->expected > 1 && !top->is_labelled))
        return false;
    bool is_above_numbers = lower + 1 < first->count && first->rows[lower + 1].numbers;
    for (const struct row_traits *note = top; note < names; note++) {
        bool is_narrow = note->filled < names->filled;
        bool is_plain_note = is_narrow && (note > top || (note->filled == 2 && names->filled > 3));
        if (note->filled > 1 &&
            !(note->is_labelled ? is_narrow || is_above_numbers : is_plain_note && is_above_numbers))
            return false;
    }
    return top->filled > 1;
}

/*
 * The first row is the header until a later one beats it; that one may be beaten in turn. The strongest
 * evidence is the number of cells that the import expects as names.
 */
size_t count_title_rows(const struct first_rows *first, const struct feed_settings *settings)
{
    size_t header = 0, usual = usual_count(first, 0);
    for (size_t i = 1; i < first->count && settings->header.place == HEADER_FOUND; i++)
        if (is_better_header(&first->rows[i], &first->rows[header], usual) || ends_notes(first, header, i))
            header = i;
    return header;
}

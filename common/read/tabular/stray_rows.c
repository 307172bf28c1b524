#include "common/read/tabular/stray_rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

enum { CURRENCY_BYTES = 3, LONGEST_LABEL = 16 };

static int compare_names(const void *one, const void *other)
{
    const struct text *a = one, *b = other;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return a->length ? strncasecmp(a->data, b->data, a->length) : 0;
}

void strays_start(struct strays *strays, const struct strings *names, enum feed_totals totals)
{
    *strays = (struct strays){ .sorted = allocate(names->count, sizeof *strays->sorted), .totals = totals };
    for (size_t i = 0; i < names->count; i++) {
        strings_add(&strays->names, names->items[i]);
        if (*names->items[i])
            strays->sorted[strays->sorted_count++] = text_of(strays->names.items[i]);
    }
    qsort(strays->sorted, strays->sorted_count, sizeof *strays->sorted, compare_names);
}

void strays_free(struct strays *strays)
{
    strings_free(&strays->names);
    free(strays->sorted);
}

static bool is_name(const struct strays *strays, const struct text *cell)
{
    return bsearch(cell, strays->sorted, strays->sorted_count, sizeof *cell, compare_names) != NULL;
}

enum header_likeness { NO_HEADER, SAME_HEADER, OTHER_HEADER };

/* A few values may happen to be names, so another header must have nearly all of them, or most in place. */
static enum header_likeness compare_with_header(const struct strays *strays, const struct tabular_row *row)
{
    size_t filled = 0, named = 0, in_place = 0, names = strays->sorted_count;
    for (size_t i = 0; i < row->count; i++) {
        const struct text *cell = &row->cells[i];
        filled += cell->length > 0;
        if (is_name(strays, cell)) {
            struct text own = text_of(i < strays->names.count ? strays->names.items[i] : NULL);
            named++;
            in_place += compare_names(cell, &own) == 0;
        } else if (filled > 1 && !named) {
            return NO_HEADER;
        }
    }
    if (in_place == names && filled == names)
        return SAME_HEADER;
    bool is_header = 2 * in_place > names || (2 * named > names && 4 * named >= 3 * MIN(filled, names));
    return named > 1 && is_header ? OTHER_HEADER : NO_HEADER;
}

/* As in "Total", "Total:" and "Total (12 items)". */
static bool is_total_label(struct text cell)
{
    static const char *const labels[] = {
        "total",     "totals", "grand total",   "subtotal", "sub total",   "sub-total",      "sum",
        "summe",     "gesamt", "zwischensumme", "ergebnis", "gesamtsumme", "gesamtergebnis", "totaal",
        "totale",    "totaux", "total général", "totales",  "sous-total",  "total general",  "totalt",
        "subtotaal", "summa",  "suma",          "razem",
    };
    size_t length = 0;
    for (; length < cell.length && cell.data[length] != ':' && cell.data[length] != '('; length++)
        if (length > LONGEST_LABEL || isdigit((uint8_t)cell.data[length]))
            return false;
    struct text words = text_trim((struct text){ cell.data, length });
    for (size_t i = 0; i < COUNT_OF(labels) && words.length; i++)
        if (labels[i][0] == tolower((uint8_t)words.data[0]) &&
            compare_names(&words, &(struct text){ labels[i], strlen(labels[i]) }) == 0)
            return true;
    return false;
}

/* What stands beside such a label: nothing, a dash, a currency, "EUR 1,200" or "12 items". */
static bool is_figure(struct text cell)
{
    size_t at = 0, capitals = 0, others = 0;
    for (; at < cell.length && !isdigit((uint8_t)cell.data[at]); at++) {
        capitals += isupper((uint8_t)cell.data[at]) != 0;
        others += islower((uint8_t)cell.data[at]) || !isascii(cell.data[at]);
    }
    if (at < cell.length)
        return capitals + others <= CURRENCY_BYTES && !(capitals && cell.data[at - 1] == '-');
    return capitals ? capitals == CURRENCY_BYTES && !others : others <= CURRENCY_BYTES;
}

/* A total starts with a label, and has only figures after it. */
static bool is_total(const struct tabular_row *row)
{
    const struct text *cell = row->cells, *end = cell + row->count;
    while (cell < end && !cell->length)
        cell++;
    if (cell == end || !is_total_label(*cell))
        return false;
    while (++cell < end)
        if (!is_figure(*cell))
            return false;
    return true;
}

enum stray_verdict strays_judge(const struct strays *strays, struct tabular_row *row, struct error *err)
{
    enum header_likeness likeness = row->problem ? NO_HEADER : compare_with_header(strays, row);
    if (likeness == OTHER_HEADER) {
        error_set(err, ERROR_FAILED,
                  "line %" PRIu64 " is a second header with other columns than the first; import each part "
                  "of the feed as a file of its own",
                  row->line);
        return STRAY_FAILED;
    }
    if (likeness == SAME_HEADER && strays->sorted_count > 1)
        return STRAY_IGNORE;
    if (likeness == SAME_HEADER)
        row->problem = "the row may be the header again; remove it, or if it is a record, rename the column";
    if (row->problem || strays->totals == TOTALS_IMPORT || !is_total(row))
        return STRAY_SEND;
    row->problem = "the row looks like a total, not a record; set `totals` to \"skip\" or \"import\"";
    return strays->totals == TOTALS_SKIP ? STRAY_IGNORE : STRAY_SEND;
}

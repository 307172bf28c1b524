/* The CSV format: a header gives the names, and each row below it is a record. */
#include "common/read/csv/layout.h"
#include "common/read/csv/quotes.h"
#include "common/read/tabular/tabular.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/*
 * Only the first rows of several lines are checked for stray quotes. If so many are real, the writer quotes
 * correctly, and a later one that looks like joined rows does so by chance.
 */
enum { CONVINCING_ROWS = 3 };

struct csv_reading {
    struct tabular tabular;
    struct decoder *decoder;
    struct splitter *splitter;
    struct csv_layout layout;
    bool allows_ragged;
    size_t rows_of_several_lines;
    size_t header_count; /* the header's cells, with the empty ones at its end */
    char problem[256];
};

static void reading_free(struct csv_reading *csv)
{
    splitter_freep(&csv->splitter);
    tabular_free(&csv->tabular);
}

static bool check_settings(const struct feed_settings *settings, struct error *err)
{
    if (!dialect_from(settings, &(struct dialect){ 0 }, err))
        return false;
    if (settings->ragged && !allows_ragged(settings) && strcmp(settings->ragged, "reject") != 0)
        return fail(err, ERROR_CONFIG, "`ragged` cannot be \"%s\"; use \"reject\" or \"allow\"",
                    settings->ragged);
    return true;
}

/* Never SPLIT_NEEDS_TEXT. */
static enum split_result next_row(struct csv_reading *csv, struct tabular_row **row, struct error *err)
{
    struct decoder *decoder = csv->decoder;
    for (;;) {
        enum split_result result = splitter_next(csv->splitter, &decoder->unread, decoder->ended, row, err);
        if (result != SPLIT_NEEDS_TEXT)
            return result;
        if (!decoder_fill(decoder, decoder->unread.length + 1, err))
            return SPLIT_FAILED;
    }
}

static bool check_header(const struct tabular_row *header, struct error *err)
{
    if (header->problem)
        return fail(err, ERROR_FAILED, "in the header on line %" PRIu64 ", %s", header->line,
                    header->problem);
    for (const struct text *name = header->cells; name < header->cells + header->count; name++)
        if (text_valid_length(*name) != name->length)
            return fail(err, ERROR_FAILED,
                        "the name \"%s\" in the header on line %" PRIu64
                        " is not UTF-8 text; set `encoding` to "
                        "the feed's, such as \"windows-1252\"",
                        TEXT_SHOW(*name), header->line);
    return true;
}

static bool read_header(struct csv_reading *csv, struct error *err)
{
    struct tabular_row *header = NULL;
    for (size_t i = 0; i <= csv->layout.title_rows; i++) {
        enum split_result result = next_row(csv, &header, err);
        if (result == SPLIT_END)
            return fail(err, ERROR_FAILED,
                        "the feed is empty, without even a header; check its export or download");
        if (result == SPLIT_FAILED)
            return false;
    }
    csv->header_count = header->count;
    tabular_take_header(&csv->tabular, header);
    return check_header(header, err);
}

static bool find_names(struct csv_reading *csv, struct error *err)
{
    const struct first_rows *first = &csv->layout.first;
    /* If there is no first row, read_header says why. */
    if (csv->tabular.settings->header.place != HEADER_NONE || !first->count)
        return read_header(csv, err);
    size_t width = usual_count(first, 0);
    for (size_t i = 0; i < first->count && csv->allows_ragged; i++)
        width = MAX(width, first->rows[i].count);
    tabular_name_by_settings(&csv->tabular, width);
    csv->header_count = csv->tabular.names.count;
    return true;
}

static size_t usual_width(const struct csv_reading *csv)
{
    return MAX(csv->header_count, csv->layout.padded_count);
}

/* Whether the row has the header's width, or differs only by empty cells that the header or all rows have. */
static bool fits_header(const struct csv_reading *csv, const struct tabular_row *row)
{
    if (row->count == csv->header_count)
        return true;
    return row->count >= csv->tabular.names.count && row_used_count(row) <= csv->tabular.names.count &&
           row->count <= usual_width(csv);
}

static const char *find_problem(struct csv_reading *csv, const struct tabular_row *row)
{
    if (row->problem || csv->allows_ragged || fits_header(csv, row))
        return row->problem;
    char extent[64] = "";
    if (row->last_line != row->line)
        snprintf(extent, sizeof extent, ", whose quotes carry it on to line %" PRIu64 ",", row->last_line);
    snprintf(csv->problem, sizeof csv->problem,
             "the row%s has %zu field%s but the header has %zu; %s, or set `ragged` to \"allow\"", extent,
             row->count, row->count == 1 ? "" : "s", csv->header_count,
             row->count > csv->header_count ? "quote values that hold the delimiter" : "add what is missing");
    return csv->problem;
}

/* Exports write ="007" so that Excel shows 007 and not 7. */
static void unwrap_text_formulas(struct tabular_row *row)
{
    for (struct text *cell = row->cells; cell < row->cells + row->count; cell++)
        if (cell->length > 2 && cell->data[0] == '=' && cell->data[1] == '"' &&
            memchr(cell->data + 2, '"', cell->length - 2) == cell->data + cell->length - 1)
            *cell = (struct text){ cell->data + 2, cell->length - 3 };
}

static enum feed_next send_record(struct csv_reading *csv, struct tabular_row *row, struct error *err)
{
    if (row->has_quoted_line_end && !csv->tabular.settings->quote &&
        csv->rows_of_several_lines++ < CONVINCING_ROWS &&
        !quotes_check_joined_lines(row, csv->layout.dialect, usual_width(csv), err))
        return FEED_FAILED;
    enum stray_verdict verdict = strays_judge(&csv->tabular.strays, row, err);
    if (verdict != STRAY_SEND)
        return verdict == STRAY_IGNORE ? FEED_MORE : FEED_FAILED;
    unwrap_text_formulas(row);
    struct feed_record record = { row->line, row->cells, .problem = find_problem(csv, row) };
    for (size_t i = row->count; i < csv->tabular.names.count; i++)
        row->cells[i] = (struct text){ 0 };
    return csv->tabular.sink->record(csv->tabular.sink->context, &record, err);
}

/* Takes in the header's second row, if `*row` is that, and then gives the row below it. */
static enum split_result complete_names(struct csv_reading *csv, struct tabular_row **row, struct error *err)
{
    const struct first_rows *first = &csv->layout.first;
    enum split_result result = SPLIT_ROW;
    if (tabular_continues_header(&csv->tabular, *row)) {
        tabular_join_header(&csv->tabular, *row);
        csv->header_count = MAX(csv->header_count, (*row)->count);
        result = next_row(csv, row, err);
    }
    size_t filled = 0;
    for (size_t i = csv->layout.title_rows; i < first->count; i++)
        filled = MAX(filled, first->rows[i].used_count);
    tabular_add_unnamed(&csv->tabular, MIN(filled, csv->header_count));
    return result;
}

static bool read_records(struct csv_reading *csv, bool has_header, struct error *err)
{
    struct tabular_row *row;
    enum split_result result = next_row(csv, &row, err);
    if (result == SPLIT_ROW && has_header)
        result = complete_names(csv, &row, err);
    struct feed_header header = { .format = "csv", .point_is_usual = csv->layout.dialect.delimiter == ',' };
    if (result == SPLIT_FAILED || !tabular_send_header(&csv->tabular, header, err))
        return false;
    for (; result == SPLIT_ROW; result = next_row(csv, &row, err)) {
        enum feed_next next = send_record(csv, row, err);
        if (next != FEED_MORE)
            return next == FEED_ENOUGH;
    }
    return result == SPLIT_END;
}

static bool read_csv(struct decoder *decoder, const struct feed_settings *settings,
                     const struct feed_sink *sink, struct error *err)
{
    CLEANUP(reading_free)
    struct csv_reading csv = { { settings, .sink = sink },
                               decoder,
                               .allows_ragged = allows_ragged(settings) };
    if (!layout_find(decoder, settings, sink, &csv.layout, err))
        return false;
    csv.splitter = splitter_new(csv.layout.dialect, (uint64_t)settings->skip_lines);
    return find_names(&csv, err) &&
           (settings->quote || quotes_check_single(decoder->unread, decoder->ended, csv.layout.dialect,
                                                   usual_width(&csv), err)) &&
           read_records(&csv, settings->header.place != HEADER_NONE, err);
}

const struct reader csv_reader = { .check = check_settings, .read = read_csv };

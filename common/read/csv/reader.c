/* The CSV format: a header gives the names, and each row below it is a record. */
#include "common/read/csv/layout.h"
#include "common/read/csv/quotes.h"
#include "common/read/header_names.h"
#include "common/read/stray_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* So many real values of several lines show a writer that quotes well. Later ones fit the header by chance.
 */
enum { CONVINCING_ROWS = 3 };

struct table {
    struct decoder *decoder;
    struct splitter *splitter;
    const struct feed_sink *sink;
    struct layout layout;
    bool allows_ragged;
    bool doubts_quotes; /* `quote` is not set */
    size_t rows_of_several_lines;
    size_t header_count;
    struct strings names;     /* without the unnamed columns at the end */
    struct strings top_names; /* the header's first row alone, which may come again below */
    struct strays strays;
    char problem[256];
};

static void table_free(struct table *table)
{
    splitter_freep(&table->splitter);
    strays_free(&table->strays);
    strings_free(&table->names);
    strings_free(&table->top_names);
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
static enum split_result next_row(struct table *table, struct row **row, struct error *err)
{
    struct decoder *decoder = table->decoder;
    for (;;) {
        enum split_result result = splitter_next(table->splitter, &decoder->unread, decoder->ended, row, err);
        if (result != SPLIT_NEEDS_TEXT)
            return result;
        if (!decoder_fill(decoder, decoder->unread.length + 1, err))
            return SPLIT_FAILED;
    }
}

static bool check_header(const struct row *header, struct error *err)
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

static bool send_names(const struct table *table, struct error *err)
{
    CLEANUP(freep) enum feed_shape *shapes = allocate(table->names.count, sizeof *shapes);
    struct feed_header found = { (const char *const *)table->names.items, table->names.count, shapes,
                                 .format = "csv", .point_is_usual = table->layout.dialect.delimiter == ',' };
    return table->sink->header(table->sink->context, &found, err);
}

static bool read_header(struct table *table, struct error *err)
{
    struct row *header = NULL;
    for (size_t i = 0; i <= table->layout.title_rows; i++) {
        enum split_result result = next_row(table, &header, err);
        if (result == SPLIT_END)
            return fail(err, ERROR_FAILED,
                        "the feed is empty, without even a header; check its export or download");
        if (result == SPLIT_FAILED)
            return false;
    }
    table->header_count = header->count;
    for (size_t i = 0, count = row_used_count(header); i < count; i++)
        *APPEND(table->names.items, table->names.count) =
            string_format("%.*s", (int)header->cells[i].length, header->cells[i].data);
    return check_header(header, err);
}

static bool find_names(struct table *table, const struct feed_settings *settings, struct error *err)
{
    /* If there is no first row, read_header says why. */
    if (settings->header.place != HEADER_NONE || !table->layout.first.count)
        return read_header(table, err);
    name_without_header(&table->layout.first, settings, &table->names);
    table->header_count = table->names.count;
    return true;
}

static size_t usual_width(const struct table *table)
{
    return MAX(table->header_count, table->layout.padded_count);
}

/* Whether the row has the header's width, or differs only by empty cells that the header or all rows have. */
static bool fits_header(const struct table *table, const struct row *row)
{
    if (row->count == table->header_count)
        return true;
    return row->count >= table->names.count && row_used_count(row) <= table->names.count &&
           row->count <= usual_width(table);
}

static const char *find_problem(struct table *table, const struct row *row)
{
    if (row->problem || table->allows_ragged || fits_header(table, row))
        return row->problem;
    char extent[64] = "";
    if (row->last_line != row->line)
        snprintf(extent, sizeof extent, ", whose quotes carry it on to line %" PRIu64 ",", row->last_line);
    snprintf(table->problem, sizeof table->problem,
             "the row%s has %zu field%s but the header has %zu; %s, or set `ragged` to \"allow\"", extent,
             row->count, row->count == 1 ? "" : "s", table->header_count,
             row->count > table->header_count ? "quote values that hold the delimiter"
                                              : "add what is missing");
    return table->problem;
}

/* Exports write ="007" so that Excel shows 007 and not 7. */
static void unwrap_text_formulas(struct row *row)
{
    for (struct text *cell = row->cells; cell < row->cells + row->count; cell++)
        if (cell->length > 2 && cell->data[0] == '=' && cell->data[1] == '"' &&
            memchr(cell->data + 2, '"', cell->length - 2) == cell->data + cell->length - 1)
            *cell = (struct text){ cell->data + 2, cell->length - 3 };
}

static enum feed_next send_record(struct table *table, struct row *row, struct error *err)
{
    if (row->has_quoted_line_end && table->doubts_quotes &&
        table->rows_of_several_lines++ < CONVINCING_ROWS &&
        !quotes_check_joined_lines(row, table->layout.dialect, usual_width(table), err))
        return FEED_FAILED;
    enum stray_verdict verdict = strays_judge(&table->strays, row, err);
    if (verdict != STRAY_SEND)
        return verdict == STRAY_IGNORE ? FEED_MORE : FEED_FAILED;
    unwrap_text_formulas(row);
    struct feed_record record = { row->line, row->cells, .problem = find_problem(table, row) };
    for (size_t i = row->count; i < table->names.count; i++)
        row->cells[i] = (struct text){ 0 };
    return table->sink->record(table->sink->context, &record, err);
}

/* Takes in the header's second row, if `*row` is that, and then gives the row below it. */
static enum split_result complete_names(struct table *table, struct row **row, struct error *err)
{
    const struct first_rows *first = &table->layout.first;
    enum split_result result = SPLIT_ROW;
    if (continues_header(&table->names, *row)) {
        join_header_row(&table->names, *row, table->sink);
        table->header_count = MAX(table->header_count, (*row)->count);
        result = next_row(table, row, err);
    }
    size_t filled = 0;
    for (size_t i = table->layout.title_rows; i < first->count; i++)
        filled = MAX(filled, first->rows[i].used_count);
    add_unnamed_columns(&table->names, MIN(filled, table->header_count), table->sink);
    return result;
}

static bool read_records(struct table *table, bool has_header, struct error *err)
{
    struct row *row;
    enum split_result result = next_row(table, &row, err);
    if (result == SPLIT_ROW && has_header)
        result = complete_names(table, &row, err);
    if (result == SPLIT_FAILED || !send_names(table, err))
        return false;
    for (; result == SPLIT_ROW; result = next_row(table, &row, err)) {
        enum feed_next next = send_record(table, row, err);
        if (next != FEED_MORE)
            return next == FEED_ENOUGH;
    }
    return result == SPLIT_END;
}

static bool read_table(struct decoder *decoder, const struct feed_settings *settings,
                       const struct feed_sink *sink, struct error *err)
{
    CLEANUP(table_free)
    struct table table = { .decoder = decoder,
                           .sink = sink,
                           .allows_ragged = allows_ragged(settings),
                           .doubts_quotes = !settings->quote };
    if (!layout_find(decoder, settings, sink, &table.layout, err))
        return false;
    table.splitter = splitter_new(table.layout.dialect, (uint64_t)settings->skip_lines);
    if (!find_names(&table, settings, err))
        return false;
    if (table.doubts_quotes &&
        !quotes_check_single(decoder->unread, decoder->ended, table.layout.dialect, usual_width(&table), err))
        return false;
    for (size_t i = 0; i < table.names.count; i++)
        strings_add(&table.top_names, table.names.items[i]);
    table.strays = strays_for(&table.top_names, settings);
    return read_records(&table, settings->header.place != HEADER_NONE, err);
}

const struct reader csv_reader = { .check = check_settings, .read = read_table };

/* The CSV format: a header gives the names, and each row below it is a record. */
#include "common/feed/csv_layout.h"
#include "common/feed/csv_splitter.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

struct table {
    struct decoder *decoder;
    struct splitter *splitter;
    const struct feed_sink *sink;
    struct layout layout;
    bool allows_ragged;
    size_t header_count;
    size_t name_count; /* without the unnamed columns at the end */
    char problem[256];
};

/* 0 if it is not set or not usable. */
static char configured_delimiter(const struct feed_settings *settings)
{
    const char *value = settings->delimiter;
    if (value && strcmp(value, "tab") == 0)
        return '\t';
    return value && strlen(value) == 1 && is_usable_delimiter(value[0]) ? value[0] : 0;
}

static bool allows_ragged(const struct feed_settings *settings)
{
    return settings->ragged && strcmp(settings->ragged, "allow") == 0;
}

static bool check_settings(const struct feed_settings *settings, struct error *err)
{
    if (settings->delimiter && !configured_delimiter(settings))
        return fail(
            err, ERROR_CONFIG,
            "`delimiter` cannot be \"%s\"; use \"tab\" or one ASCII character, such as \";\", that is "
            "not a letter, digit, quote or line end",
            settings->delimiter);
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

static bool send_names(const struct table *table, const struct row *header, struct error *err)
{
    char **names = allocate(table->name_count, sizeof *names);
    for (size_t i = 0; i < table->name_count; i++)
        names[i] = string_format("%.*s", (int)header->cells[i].length, header->cells[i].data);
    CLEANUP(freep) enum feed_shape *shapes = allocate(table->name_count, sizeof *shapes);
    struct feed_header found = { (const char *const *)names, table->name_count, shapes, .format = "csv",
                                 .point_is_usual = table->layout.delimiter == ',' };
    bool accepted = table->sink->header(table->sink->context, &found, err);
    for (size_t i = 0; i < table->name_count; i++)
        free(names[i]);
    free(names);
    return accepted;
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
    table->name_count = row_used_count(header);
    return check_header(header, err) && send_names(table, header, err);
}

/* Whether the row has the header's width, or differs only by empty cells that the header or all rows have. */
static bool fits_header(const struct table *table, const struct row *row)
{
    if (row->count == table->header_count)
        return true;
    return row->count >= table->name_count && row_used_count(row) <= table->name_count &&
           row->count <= MAX(table->header_count, table->layout.padded_count);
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

static enum feed_next send_record(struct table *table, struct row *row, struct error *err)
{
    struct feed_record record = { row->line, row->cells, .problem = find_problem(table, row) };
    for (size_t i = row->count; i < table->name_count; i++)
        row->cells[i] = (struct text){ 0 };
    return table->sink->record(table->sink->context, &record, err);
}

static bool read_records(struct table *table, struct error *err)
{
    for (;;) {
        struct row *row;
        enum split_result result = next_row(table, &row, err);
        if (result != SPLIT_ROW)
            return result == SPLIT_END;
        enum feed_next next = send_record(table, row, err);
        if (next != FEED_MORE)
            return next == FEED_ENOUGH;
    }
}

static bool read_table(struct decoder *decoder, const struct feed_settings *settings,
                       const struct feed_sink *sink, struct error *err)
{
    struct table table = { .decoder = decoder, .sink = sink, .allows_ragged = allows_ragged(settings) };
    if (!layout_find(decoder, configured_delimiter(settings), sink, &table.layout, err))
        return false;
    CLEANUP(splitter_freep) struct splitter *splitter = splitter_new(table.layout.delimiter);
    table.splitter = splitter;
    return read_header(&table, err) && read_records(&table, err);
}

const struct reader csv_reader = { .check = check_settings, .read = read_table };

/* The xlsx format: one sheet's header gives the names, and each row below it is a record. */
#include "common/read/corrections.h"
#include "common/read/header_names.h"
#include "common/read/header_row.h"
#include "common/read/stray_rows.h"
#include "common/read/xlsx/choice.h"
#include "common/read/xlsx/sheet.h"

#include <stdio.h>

enum { MOST_HEADER_ROWS = 4 };

struct table {
    const struct feed_sink *sink;
    const struct feed_settings *settings;
    struct package *package;
    bool is_corrections;
    struct choice choice;
    struct strings names;
    struct strings top_names; /* the header's first row alone, which may come again below */
    struct strays strays;
    enum feed_shape *shapes;
    char problem[256];
};

static void table_free(struct table *table)
{
    strays_free(&table->strays);
    strings_free(&table->names);
    strings_free(&table->top_names);
    free(table->shapes);
}

static bool take_header(struct table *table, struct sheet_row *given, struct error *err)
{
    const struct row *row = &given->row;
    if (corrections_recognize(row->cells[0]) && !table->is_corrections)
        return fail(err, ERROR_FAILED,
                    "this sheet holds a run's rejects; make it the first, with nothing above its header");
    merges_fill_header(&table->choice.sheet->merges, given);
    for (size_t i = 0, count = row_used_count(row); i < count; i++) {
        struct text name = text_trim(row->cells[i]);
        *APPEND(table->names.items, table->names.count) =
            string_format("%.*s", (int)text_valid_length(name), name.data);
        strings_add(&table->top_names, table->names.items[i]);
    }
    return true;
}

/* One range that reaches down may be a note beside the table. Several show that the header is that tall. */
static bool is_in_header(const struct table *table, const struct row *row)
{
    size_t tall = merges_count_from(&table->choice.sheet->merges, table->choice.first_line);
    return tall > 1 || continues_header(&table->names, row);
}

static bool send_names(struct table *table, struct error *err)
{
    if (table->settings->header.place == HEADER_NONE)
        name_without_header(&(struct first_rows){ { { .count = table->choice.width } }, 1 }, table->settings,
                            &table->names);
    else
        add_unnamed_columns(&table->names, table->choice.width, table->sink);
    table->strays = strays_for(table->top_names.count ? &table->top_names : &table->names, table->settings);
    table->shapes = allocate(table->names.count, sizeof *table->shapes);
    CLEANUP(freep) bool *is_merged = allocate(table->names.count, sizeof *is_merged);
    const struct merges *merges = &table->choice.sheet->merges;
    for (size_t i = 0; i < merges->count; i++) {
        struct range range = merges->ranges[i];
        if (range.top > table->choice.first_line && range.bottom > range.top &&
            range.left < table->names.count)
            is_merged[range.left] = true;
    }
    struct feed_header header = { (const char *const *)table->names.items, table->names.count, table->shapes,
                                  .format = "xlsx", .is_merged = is_merged };
    return table->sink->header(table->sink->context, &header, err);
}

static const char *find_problem(struct table *table, const struct sheet_row *row)
{
    static const char *const faults[] = {
        [CELL_ERROR] = "holds a formula's error; mend the formula",
        [CELL_NOT_CALCULATED] =
            "holds a formula without its result; open the workbook in a spreadsheet, recalculate and save it",
        [CELL_NO_DATE] = "has a date's format but is no date; correct the value or the format",
        [CELL_DIGITS_LOST] = "has lost the digits after its 15th; format it as text and enter it again",
    };
    for (size_t i = 0; row->has_fault && i < table->names.count; i++) {
        if (!row->faults[i] || table->shapes[i] == FEED_UNUSED)
            continue;
        /* Without the row or the value, so that a run's summary can group the rejects. */
        snprintf(table->problem, sizeof table->problem, "the cell under \"%s\" %s",
                 TEXT_SHOW(text_of(table->names.items[i])), faults[row->faults[i]]);
        return table->problem;
    }
    return NULL;
}

static enum feed_next send_record(struct table *table, struct sheet_row *given, struct error *err)
{
    /* A total or a repeated header is told by the row's own cells, before merged ranges fill others. */
    struct row row = given->row;
    enum stray_verdict verdict = strays_judge(&table->strays, &row, err);
    if (verdict != STRAY_SEND)
        return verdict == STRAY_IGNORE ? FEED_MORE : FEED_FAILED;
    if (!row.problem && table->settings->header.names.count && row_used_count(&row) > table->names.count &&
        !allows_ragged(table->settings))
        row.problem =
            "the row has more cells than `header` has names; add names, or set `ragged` to \"allow\"";
    if (!merges_fill_record(&table->choice.sheet->merges, table->package, given, table->names.count, err))
        return FEED_FAILED;
    struct feed_record record = { row.line, row.cells, row.problem ? row.problem : find_problem(table, given),
                                  given->is_number };
    return table->sink->record(table->sink->context, &record, err);
}

static enum feed_next send_row(void *context, struct sheet_row *row, struct error *err)
{
    struct table *table = context;
    if (row->row.line < table->choice.first_line)
        return FEED_MORE;
    if (!table->shapes && table->settings->header.place != HEADER_NONE) {
        if (row->row.line == table->choice.first_line)
            return take_header(table, row, err) ? FEED_MORE : FEED_FAILED;
        if (row->row.line < table->choice.first_line + MOST_HEADER_ROWS && is_in_header(table, &row->row)) {
            join_header_row(&table->names, &row->row, table->sink);
            return FEED_MORE;
        }
    }
    return table->shapes || send_names(table, err) ? send_record(table, row, err) : FEED_FAILED;
}

static bool read_table(struct workbook *workbook, struct table *table, struct error *err)
{
    table->package = &workbook->package;
    return choose_sheet(workbook, table->settings, table->sink, &table->choice, err) &&
           sheet_read(workbook, table->choice.sheet, send_row, table, err) &&
           (table->shapes || send_names(table, err));
}

static bool read_corrections(void *workbook, const struct feed_sink *sink, struct error *err)
{
    static const struct feed_settings settings = { .sheet = "1", .header.place = HEADER_FIRST };
    CLEANUP(table_free) struct table table = { sink, &settings, .is_corrections = true };
    return read_table(workbook, &table, err);
}

static enum feed_next look_for_corrections(void *found, struct sheet_row *row, struct error *err)
{
    (void)err;
    *(bool *)found = corrections_recognize(row->row.cells[0]);
    return FEED_ENOUGH;
}

/* A fault in the first sheet matters only if that is the feed, and reading it then reports the fault. */
static bool holds_corrections(struct workbook *workbook)
{
    bool found = false;
    struct error ignored = { 0 };
    return !workbook->sheets[0].hidden &&
           sheet_read(workbook, &workbook->sheets[0], look_for_corrections, &found, &ignored) && found;
}

bool xlsx_holds_corrections(struct decoder *decoder)
{
    int fd;
    struct error ignored = { 0 };
    if (!source_file(decoder->source, &fd, &ignored))
        return false;
    CLEANUP(workbook_free)
    struct workbook workbook = { .package = package_of(fd, (struct waiter){ .tick = stop_tick }) };
    return workbook_open(&workbook, &ignored) && holds_corrections(&workbook);
}

static bool read_workbook(struct decoder *decoder, const struct feed_settings *settings,
                          const struct feed_sink *sink, struct error *err)
{
    int fd;
    if (!source_file(decoder->source, &fd, err))
        return false;
    CLEANUP(workbook_free) struct workbook workbook = { .package = package_of(fd, sink->waiter) };
    if (!workbook_open(&workbook, err))
        return false;
    CLEANUP(table_free) struct table table = { sink, .settings = settings };
    return holds_corrections(&workbook) ? corrections_read(read_corrections, &workbook, sink, err)
                                        : read_table(&workbook, &table, err);
}

const struct reader xlsx_reader = { .read = read_workbook };

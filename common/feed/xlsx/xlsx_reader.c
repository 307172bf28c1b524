/* The xlsx format: one sheet's header gives the names, and each row below it is a record. */
#include "common/feed/corrections.h"
#include "common/feed/header_row.h"
#include "common/feed/stray_rows.h"
#include "common/feed/xlsx/choice.h"
#include "common/feed/xlsx/sheet.h"

#include <stdio.h>

struct table {
    const struct feed_sink *sink;
    const struct feed_settings *settings;
    struct choice choice;
    struct strings names;
    struct strays strays;
    enum feed_shape *shapes;
    char problem[256];
};

static void table_free(struct table *table)
{
    strays_free(&table->strays);
    strings_free(&table->names);
    free(table->shapes);
}

static bool take_header(struct table *table, const struct row *row, struct error *err)
{
    /* The spreadsheet has turned 1.234 and 03/04/2000 into values by its own conventions, not the run's. */
    if (corrections_recognize(row->cells[0]))
        return fail(err, ERROR_FAILED, "this workbook holds a run's rejects; save it as CSV and import that");
    for (size_t i = 0, count = row_used_count(row); i < count; i++) {
        struct text name = text_trim(row->cells[i]);
        *APPEND(table->names.items, table->names.count) =
            string_format("%.*s", (int)text_valid_length(name), name.data);
    }
    return true;
}

static bool send_names(struct table *table, const struct row *first, struct error *err)
{
    if (table->settings->header.place == HEADER_NONE)
        name_without_header(&(struct first_rows){ { { .count = table->choice.width } }, 1 }, table->settings,
                            &table->names);
    else if (!take_header(table, first, err))
        return false;
    table->strays = strays_for(&table->names, table->settings);
    table->shapes = allocate(table->names.count, sizeof *table->shapes);
    struct feed_header header = { (const char *const *)table->names.items, table->names.count, table->shapes,
                                  .format = "xlsx" };
    return table->sink->header(table->sink->context, &header, err);
}

static const char *find_problem(struct table *table, const struct sheet_row *row)
{
    static const char *const faults[] = {
        [CELL_ERROR] = "holds a formula's error; mend the formula",
        [CELL_NOT_CALCULATED] =
            "holds a formula without its result; open and save the workbook in a spreadsheet",
        [CELL_NO_DATE] = "has a date's format but is no date; correct the value or the format",
        [CELL_DIGITS_LOST] = "has lost the digits after its 15th; format it as text and enter it again",
    };
    if (table->settings->header.names.count && row_used_count(&row->row) > table->names.count &&
        !allows_ragged(table->settings))
        return "the row has more cells than `header` has names; add names, or set `ragged` to \"allow\"";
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

static enum feed_next send_record(struct table *table, const struct sheet_row *given, struct error *err)
{
    struct row row = given->row;
    enum stray_verdict verdict = strays_judge(&table->strays, &row, err);
    if (verdict != STRAY_SEND)
        return verdict == STRAY_IGNORE ? FEED_MORE : FEED_FAILED;
    struct feed_record record = { row.line, row.cells, row.problem ? row.problem : find_problem(table, given),
                                  given->is_number };
    return table->sink->record(table->sink->context, &record, err);
}

static enum feed_next send_row(void *context, const struct sheet_row *row, struct error *err)
{
    struct table *table = context;
    bool is_first = row->row.line == table->choice.first_line;
    if (is_first && !send_names(table, &row->row, err))
        return FEED_FAILED;
    if (!table->shapes || (is_first && table->settings->header.place != HEADER_NONE))
        return FEED_MORE;
    return send_record(table, row, err);
}

static bool read_workbook(struct decoder *decoder, const struct feed_settings *settings,
                          const struct feed_sink *sink, struct error *err)
{
    int fd;
    if (!source_file(decoder->source, &fd, err))
        return false;
    CLEANUP(workbook_free) struct workbook workbook = { .package = package_of(fd, sink->waiter) };
    CLEANUP(table_free) struct table table = { sink, .settings = settings };
    return workbook_open(&workbook, err) && choose_sheet(&workbook, settings, sink, &table.choice, err) &&
           sheet_read(&workbook, table.choice.sheet, send_row, &table, err);
}

const struct reader xlsx_reader = { .read = read_workbook };

/* The xlsx format: one sheet's header gives the names, and each row below it is a record. */
#include "common/read/corrections.h"
#include "common/read/tabular/tabular.h"
#include "common/read/xlsx/choice.h"
#include "common/read/xlsx/sheet.h"

#include <stdio.h>

enum { MOST_HEADER_ROWS = 4 };

struct xlsx_reading {
    struct tabular tabular;
    struct package *package;
    bool is_corrections;
    struct sheet_choice choice;
    char problem[256];
};

static bool take_header(struct xlsx_reading *xlsx, struct sheet_row *given, struct error *err)
{
    const struct tabular_row *row = &given->row;
    if (corrections_recognize(row->cells[0]) && !xlsx->is_corrections)
        return fail(err, ERROR_FAILED,
                    "this sheet holds a run's rejects; make it the first, with nothing above its header");
    merges_fill_header(&xlsx->choice.sheet->merges, given);
    for (size_t i = 0; i < row->count; i++)
        row->cells[i] = text_trim(row->cells[i]);
    tabular_take_header(&xlsx->tabular, row);
    return true;
}

/*
 * Whether a row right below the header is part of it. Several merged ranges that reach down from the header
 * show that it is; a single one may be a note beside the data.
 */
static bool is_in_header(const struct xlsx_reading *xlsx, const struct tabular_row *row)
{
    size_t tall = merges_count_from(&xlsx->choice.sheet->merges, xlsx->choice.first_line);
    return tall > 1 || tabular_continues_header(&xlsx->tabular, row);
}

/* Sent just before the first record, when the header's last row is known. */
static bool send_names(struct xlsx_reading *xlsx, struct error *err)
{
    if (xlsx->tabular.settings->header.place == HEADER_NONE)
        tabular_name_by_settings(&xlsx->tabular, xlsx->choice.width);
    else
        tabular_add_unnamed(&xlsx->tabular, xlsx->choice.width);
    CLEANUP(freep) bool *is_merged = allocate(xlsx->tabular.names.count, sizeof *is_merged);
    const struct merges *merges = &xlsx->choice.sheet->merges;
    for (size_t i = 0; i < merges->count; i++) {
        struct range range = merges->ranges[i];
        if (range.top > xlsx->choice.first_line && range.bottom > range.top &&
            range.left < xlsx->tabular.names.count)
            is_merged[range.left] = true;
    }
    return tabular_send_header(&xlsx->tabular,
                               (struct feed_header){ .format = "xlsx", .is_merged = is_merged }, err);
}

static const char *find_problem(struct xlsx_reading *xlsx, const struct sheet_row *row)
{
    static const char *const faults[] = {
        [CELL_ERROR] = "holds a formula's error; mend the formula",
        [CELL_NOT_CALCULATED] =
            "holds a formula without its result; open the workbook in a spreadsheet, recalculate and save it",
        [CELL_NO_DATE] = "has a date's format but is no date; correct the value or the format",
        [CELL_DIGITS_LOST] = "has lost the digits after its 15th; format it as text and enter it again",
    };
    for (size_t i = 0; row->has_fault && i < xlsx->tabular.names.count; i++) {
        if (!row->faults[i] || xlsx->tabular.shapes[i] == FEED_UNUSED)
            continue;
        /* Without the row or the value, so that a run's summary can group the rejects. */
        snprintf(xlsx->problem, sizeof xlsx->problem, "the cell under \"%s\" %s",
                 TEXT_SHOW(text_of(xlsx->tabular.names.items[i])), faults[row->faults[i]]);
        return xlsx->problem;
    }
    return NULL;
}

static enum feed_next send_record(struct xlsx_reading *xlsx, struct sheet_row *given, struct error *err)
{
    /* A total or a repeated header is told by the row's own cells, before merged ranges fill others. */
    struct tabular_row row = given->row;
    enum stray_verdict verdict = strays_judge(&xlsx->tabular.strays, &row, err);
    if (verdict != STRAY_SEND)
        return verdict == STRAY_IGNORE ? FEED_MORE : FEED_FAILED;
    if (!row.problem && xlsx->tabular.settings->header.names.count &&
        row_used_count(&row) > xlsx->tabular.names.count && !allows_ragged(xlsx->tabular.settings))
        row.problem =
            "the row has more cells than `header` has names; add names, or set `ragged` to \"allow\"";
    if (!merges_fill_record(&xlsx->choice.sheet->merges, xlsx->package, given, xlsx->tabular.names.count,
                            err))
        return FEED_FAILED;
    struct feed_record record = { row.line, row.cells, row.problem ? row.problem : find_problem(xlsx, given),
                                  given->is_number };
    return xlsx->tabular.sink->record(xlsx->tabular.sink->context, &record, err);
}

static enum feed_next send_row(void *context, struct sheet_row *row, struct error *err)
{
    struct xlsx_reading *xlsx = context;
    if (row->row.line < xlsx->choice.first_line)
        return FEED_MORE;
    if (!xlsx->tabular.shapes && xlsx->tabular.settings->header.place != HEADER_NONE) {
        if (row->row.line == xlsx->choice.first_line)
            return take_header(xlsx, row, err) ? FEED_MORE : FEED_FAILED;
        if (row->row.line < xlsx->choice.first_line + MOST_HEADER_ROWS && is_in_header(xlsx, &row->row)) {
            tabular_join_header(&xlsx->tabular, &row->row);
            return FEED_MORE;
        }
    }
    return xlsx->tabular.shapes || send_names(xlsx, err) ? send_record(xlsx, row, err) : FEED_FAILED;
}

static bool read_sheet(struct workbook *workbook, struct xlsx_reading xlsx, struct error *err)
{
    xlsx.package = &workbook->package;
    bool is_read = choose_sheet(workbook, xlsx.tabular.settings, xlsx.tabular.sink, &xlsx.choice, err) &&
                   sheet_read(workbook, xlsx.choice.sheet, send_row, &xlsx, err) &&
                   (xlsx.tabular.shapes || send_names(&xlsx, err));
    tabular_free(&xlsx.tabular);
    return is_read;
}

static bool read_corrections(void *workbook, const struct feed_sink *sink, struct error *err)
{
    static const struct feed_settings settings = { .sheet = "1", .header.place = HEADER_FIRST };
    return read_sheet(workbook, (struct xlsx_reading){ { &settings, .sink = sink }, .is_corrections = true },
                      err);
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
    struct error ignored = { 0 };
    CLEANUP(workbook_free) struct workbook workbook = { 0 };
    return workbook_open(&workbook, decoder->source, (struct waiter){ .tick = stop_tick }, &ignored) &&
           holds_corrections(&workbook);
}

static bool read_workbook(struct decoder *decoder, const struct feed_settings *settings,
                          const struct feed_sink *sink, struct error *err)
{
    CLEANUP(workbook_free) struct workbook workbook = { 0 };
    if (!workbook_open(&workbook, decoder->source, sink->waiter, err))
        return false;
    return holds_corrections(&workbook)
               ? corrections_read(read_corrections, &workbook, sink, err)
               : read_sheet(&workbook, (struct xlsx_reading){ .tabular = { settings, .sink = sink } }, err);
}

const struct reader xlsx_reader = { .read = read_workbook };

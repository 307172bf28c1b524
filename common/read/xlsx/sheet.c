#include "common/read/xlsx/sheet.h"

#include "common/read/xlsx/cell_text.h"
#include "common/read/xlsx/numbers.h"

#include <inttypes.h>

enum cell_type { TYPE_NUMBER, TYPE_SHARED, TYPE_TEXT, TYPE_BOOLEAN, TYPE_ERROR };

struct open_cell {
    size_t column;
    enum cell_type type;
    struct style style;
    bool has_formula, has_value, has_inline;
};

struct sheet_reading {
    struct workbook *workbook;
    struct merges *merges;
    row_handler *handle;
    void *context;
    enum { OUTSIDE, IN_DATA, IN_ROW, IN_CELL } place;
    struct sheet_row current;
    struct buffer row_text; /* its cells, end to end */
    size_t next_column;
    struct open_cell cell;
    struct cell_text stored;
    uint32_t array_bottoms[FEED_MAX_FIELDS]; /* for each column, the last row that an array formula fills */
};

static bool fail_in_cell(const struct sheet_reading *reading, const char *what, struct text written,
                         struct error *err)
{
    return fail_as_corrupt(err, "cell %zu of row %" PRIu64 " has the %s \"%s\"", reading->cell.column + 1,
                           reading->current.row.line, what, TEXT_SHOW(written));
}

static bool open_row(struct sheet_reading *reading, const struct element *element, struct error *err)
{
    struct tabular_row *row = &reading->current.row;
    struct text written = element_attribute(element, "r");
    size_t line = row->line + 1;
    if (written.data && !(parse_index(written, &line) && line > row->line))
        return fail_as_corrupt(err, "row \"%s\" follows row %" PRIu64, TEXT_SHOW(written), row->line);
    row->line = row->last_line = line;
    reading->next_column = 0;
    reading->place = IN_ROW;
    return true;
}

static bool parse_type(struct text written, enum cell_type *type)
{
    if (!written.data || is_word(written, "n"))
        *type = TYPE_NUMBER;
    else if (is_word(written, "s"))
        *type = TYPE_SHARED;
    else if (is_word(written, "b"))
        *type = TYPE_BOOLEAN;
    else if (is_word(written, "e"))
        *type = TYPE_ERROR;
    else if (is_word(written, "inlineStr") || is_word(written, "str") || is_word(written, "d"))
        *type = TYPE_TEXT;
    else
        return false;
    return true;
}

/* Without its style, a date would pass as a number. */
static bool find_style(const struct styles *styles, struct text written, struct style *style)
{
    size_t index = 0;
    if (written.data && !parse_index(written, &index))
        return false;
    if (index < styles->count)
        *style = styles->items[index];
    return index < styles->count || index == 0;
}

static bool open_cell(struct sheet_reading *reading, const struct element *element, struct error *err)
{
    struct open_cell *cell = &reading->cell;
    struct text reference = element_attribute(element, "r"), type = element_attribute(element, "t");
    struct text letters = reference;
    *cell = (struct open_cell){ .column = reference.data ? take_column(&letters) : reading->next_column };
    if (cell->column < reading->next_column || cell->column >= FEED_MAX_FIELDS)
        return fail_as_corrupt(err, "cell \"%s\" in row %" PRIu64 " is out of order or beyond column XFD",
                               TEXT_SHOW(reference), reading->current.row.line);
    reading->next_column = cell->column + 1;
    reading->stored.content.length = 0;
    reading->place = IN_CELL;
    if (!parse_type(type, &cell->type))
        return fail_in_cell(reading, "type", type, err);
    reading->stored.is_plain = cell->type != TYPE_TEXT;
    if (cell->type != TYPE_NUMBER)
        return true;
    struct text style = element_attribute(element, "s");
    return find_style(&reading->workbook->styles, style, &cell->style) ||
           fail_in_cell(reading, "style", style, err);
}

static void set_fault(struct sheet_reading *reading, enum cell_fault fault)
{
    reading->current.faults[reading->cell.column] = (uint8_t)fault;
    reading->current.has_fault = true;
}

static bool add_numeric(struct sheet_reading *reading, struct text stored, struct error *err)
{
    struct style style = reading->cell.style;
    enum number_result result = add_number(stored, style, reading->workbook->from_1904, &reading->row_text);
    if (result == NUMBER_MALFORMED)
        return fail_in_cell(reading, "number", stored, err);
    if (result == NUMBER_NO_DATE || result == NUMBER_TRUNCATED)
        set_fault(reading, result == NUMBER_NO_DATE ? CELL_NO_DATE : CELL_DIGITS_LOST);
    reading->current.is_number[reading->cell.column] = style.kind == STYLE_NUMBER && result != NUMBER_CODE;
    return true;
}

static bool add_value(struct sheet_reading *reading, struct text stored, struct error *err)
{
    struct shared_strings *strings = &reading->workbook->strings;
    size_t index, start = reading->row_text.length;
    switch (reading->cell.type) {
    case TYPE_NUMBER:
        return add_numeric(reading, stored, err);
    case TYPE_SHARED:
        if (!parse_index(stored, &index) || index >= strings->count)
            return fail_in_cell(reading, "shared string", stored, err);
        return shared_strings_get(strings, index, &reading->row_text, err) &&
               package_spend(&reading->workbook->package, reading->row_text.length - start, err);
    case TYPE_BOOLEAN:
        stored = is_word(stored, "1") ? text_of("true") : is_word(stored, "0") ? text_of("false") : stored;
        break;
    case TYPE_ERROR:
        set_fault(reading, CELL_ERROR);
        break;
    case TYPE_TEXT:
        break;
    }
    buffer_add_text(&reading->row_text, stored);
    return true;
}

/*
 * Whether the cell is a formula that nobody has calculated. Libraries that write workbooks store no result,
 * or store 0 and ask the spreadsheet to calculate on opening.
 */
static bool lacks_result(const struct sheet_reading *reading, struct text stored)
{
    const struct open_cell *cell = &reading->cell;
    if (!cell->has_formula && reading->array_bottoms[cell->column] < reading->current.row.line)
        return false;
    if (!stored.length)
        return !(cell->type == TYPE_TEXT && cell->has_value);
    return reading->workbook->awaits_calculation && cell->type != TYPE_SHARED &&
           (is_word(stored, "0") || is_word(stored, "0.0"));
}

static bool close_cell(struct sheet_reading *reading, struct error *err)
{
    const struct open_cell *cell = &reading->cell;
    struct tabular_row *row = &reading->current.row;
    struct text stored = buffer_text(&reading->stored.content);
    if (cell->type != TYPE_TEXT)
        stored = text_trim(stored);
    size_t start = reading->row_text.length;
    reading->place = IN_ROW;
    if (stored.length && !add_value(reading, stored, err))
        return false;
    if (lacks_result(reading, stored))
        set_fault(reading, CELL_NOT_CALCULATED);
    row->cells[cell->column].length = reading->row_text.length - start;
    if (row->cells[cell->column].length || reading->current.faults[cell->column])
        row->count = cell->column + 1;
    return reading->row_text.length <= FEED_MAX_RECORD_BYTES ||
           fail(err, ERROR_FAILED, "row %" PRIu64 " has more than %d MiB; shorten its cells", row->line,
                FEED_MAX_RECORD_BYTES >> 20);
}

static void clear_row(struct sheet_reading *reading)
{
    struct sheet_row *current = &reading->current;
    memset(current->row.cells, 0, current->row.count * sizeof *current->row.cells);
    memset(current->is_number, 0, current->row.count * sizeof *current->is_number);
    memset(current->faults, 0, current->row.count * sizeof *current->faults);
    current->row.count = reading->row_text.length = 0;
    current->has_fault = false;
}

static bool is_blank(const struct sheet_row *row)
{
    for (size_t i = 0; i < row->row.count; i++)
        if (text_trim(row->row.cells[i]).length || row->faults[i])
            return false;
    return true;
}

static bool close_row(struct sheet_reading *reading, struct error *err)
{
    struct tabular_row *row = &reading->current.row;
    struct text all = buffer_text(&reading->row_text);
    for (size_t i = 0, at = 0; i < row->count; i++) {
        struct text cell = { all.data + at, row->cells[i].length };
        at += cell.length;
        /* Nobody sees padding in a spreadsheet, and the same sheet saved as CSV would lose it. */
        row->cells[i] = without_padding(cell);
    }
    if (!merges_enter_row(reading->merges, &reading->workbook->package, &reading->current, err))
        return false;
    bool goes_on =
        is_blank(&reading->current) || reading->handle(reading->context, &reading->current, err) == FEED_MORE;
    clear_row(reading);
    reading->place = IN_DATA;
    return goes_on;
}

/* An array formula is written only in the first cell of its range. */
static void open_formula(struct sheet_reading *reading, const struct element *element)
{
    struct range range;
    reading->cell.has_formula = true;
    if (!is_word(element_attribute(element, "t"), "array") ||
        !parse_range(element_attribute(element, "ref"), &range))
        return;
    uint32_t *bottoms = reading->array_bottoms;
    for (size_t i = reading->cell.column; i <= range.right && bottoms[i] < range.top; i++)
        bottoms[i] = range.bottom;
}

/* Some writers store a value both in <v> and as an inline string, of which only one may count. */
static void open_in_cell(struct sheet_reading *reading, const struct element *element)
{
    struct open_cell *cell = &reading->cell;
    struct cell_text *stored = &reading->stored;
    if (is_named(element->name, "f"))
        open_formula(reading, element);
    if (is_named(element->name, "is") && (cell->type == TYPE_TEXT || !stored->content.length)) {
        cell->type = TYPE_TEXT;
        cell->has_inline = true;
        stored->is_plain = false;
        stored->content.length = 0;
    }
    cell_text_open(stored, element->name);
    if (is_named(element->name, "v") ? cell->has_inline : !cell->has_inline && stored->content.length)
        stored->in_run = false;
    cell->has_value |= stored->in_run;
}

static bool on_open(void *context, const struct element *element, struct error *err)
{
    struct sheet_reading *reading = context;
    if (reading->place == IN_CELL) {
        open_in_cell(reading, element);
    } else if (reading->place == IN_ROW && is_named(element->name, "c")) {
        return open_cell(reading, element, err);
    } else if (reading->place == IN_DATA && is_named(element->name, "row")) {
        return open_row(reading, element, err);
    } else if (reading->place == OUTSIDE && is_named(element->name, "sheetData")) {
        reading->place = IN_DATA;
    }
    return true;
}

static bool on_text(void *context, struct text text, struct error *err)
{
    return cell_text_add(&((struct sheet_reading *)context)->stored, text, err);
}

static bool on_close(void *context, const char *name, struct error *err)
{
    struct sheet_reading *reading = context;
    if (reading->place == IN_CELL) {
        cell_text_close(&reading->stored, name);
        return !is_named(name, "c") || close_cell(reading, err);
    }
    if (reading->place == IN_ROW && is_named(name, "row"))
        return close_row(reading, err);
    if (reading->place == IN_DATA && is_named(name, "sheetData"))
        reading->place = OUTSIDE;
    return true;
}

static void reading_free(struct sheet_reading *reading)
{
    free(reading->current.row.cells);
    buffer_free(&reading->row_text);
    buffer_free(&reading->stored.content);
}

bool sheet_read(struct workbook *workbook, struct sheet *sheet, row_handler *handle, void *context,
                struct error *err)
{
    static const struct part_handler handler = { on_open, on_text, on_close,
                                                 .most_mebibytes = SHEET_MEBIBYTES };
    CLEANUP(reading_free)
    struct sheet_reading reading = { workbook, &sheet->merges, handle, .context = context };
    merges_rewind(&sheet->merges);
    reading.current.row.cells = allocate(FEED_MAX_FIELDS, sizeof(struct text));
    if (!*sheet->path)
        return fail_as_corrupt(err, "it lacks the sheet \"%s\"", TEXT_SHOW(text_of(sheet->name)));
    return part_read(&workbook->package, sheet->path, &handler, &reading, err);
}

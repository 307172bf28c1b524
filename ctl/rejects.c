/* feeddctl rejects. */
#include "common/ledger/rejects.h"

#include "common/ledger/summary.h"
#include "ctl/command.h"

#include <csv.h>

static void print_json(void *context, const struct reject *reject)
{
    const struct strings *fields = context;
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_integer(json, "line", (int64_t)reject->record.line);
    json_text(json, "column", reject->column);
    json_text(json, "error", reject->error);
    json_open_object(json, "row");
    for (size_t i = 0; i < fields->count; i++)
        json_text(json, fields->items[i], reject->record.fields[i]);
    json_close_object(json);
    json_close_object(json);
    json_print(json);
}

/* An apostrophe keeps a spreadsheet from running the cell as a formula. */
static void print_cell(struct text text, char after)
{
    CLEANUP(buffer_free) struct buffer cell = { 0 };
    struct text trimmed = text_trim(text);
    if (trimmed.length && (strchr("\t\r", text.data[0]) || strchr("=+-@'", trimmed.data[0])))
        buffer_add_byte(&cell, '\'');
    buffer_add_text(&cell, text);
    if (cell.length)
        csv_fwrite(stdout, cell.data, cell.length);
    putchar(after);
}

static void print_csv(void *context, const struct reject *reject)
{
    const struct strings *fields = context;
    for (size_t i = 0; i < fields->count; i++)
        print_cell(reject->record.fields[i], ',');
    printf("%llu,", (unsigned long long)reject->record.line);
    print_cell(reject->column, ',');
    print_cell(reject->error, '\n');
}

bool show_rejects(const struct request *request, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    CLEANUP(strings_free) struct strings fields = { 0 };
    if (!summary_load(request->db, request->run, &summary, err) ||
        !rejects_fields(request->db, request->run, &fields, err))
        return false;
    if (!request->json) {
        for (size_t i = 0; i < fields.count; i++)
            print_cell(text_of(fields.items[i]), ',');
        puts("feedd_line,feedd_column,feedd_error");
    }
    return rejects_each(request->db, request->run, fields.count, request->json ? print_json : print_csv,
                        &fields, err);
}

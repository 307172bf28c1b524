/* feeddctl rejects. */
#include "common/ledger/rejects.h"

#include "common/feed/corrections.h"
#include "common/feed/series.h"
#include "common/ledger/summary.h"
#include "ctl/command.h"

#include <csv.h>

static void print_json(void *context, const struct reject *reject)
{
    const struct strings *fields = context;
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_integer(json, "line", (int64_t)series_line(reject->record.line));
    if (series_file(reject->record.line) > 1)
        json_integer(json, "file", (int64_t)series_file(reject->record.line));
    json_text(json, "column", reject->column);
    json_text(json, "error", reject->error);
    json_open_object(json, "row");
    for (size_t i = 0; i < fields->count; i++)
        json_text(json, fields->items[i], reject->record.fields[i]);
    json_close_object(json);
    json_close_object(json);
    json_print(json);
}

static void print_cell(const char *before, struct text text)
{
    CLEANUP(buffer_free) struct buffer cell = { 0 };
    corrections_guard(text, &cell);
    fputs(before, stdout);
    if (cell.length)
        csv_fwrite(stdout, cell.data, cell.length);
}

static void print_csv(void *context, const struct reject *reject)
{
    const struct strings *fields = context;
    fputs(SERIES_LINE_SHOW(reject->record.line), stdout);
    print_cell(",", reject->column);
    CLEANUP(buffer_free) struct buffer error = { 0 };
    buffer_add_text(&error, reject->error);
    if (reject->record.problem.length)
        corrections_seal(reject->record.fields, fields->count, &error);
    print_cell(",", buffer_text(&error));
    for (size_t i = 0; i < fields->count; i++)
        print_cell(",", reject->record.fields[i]);
    putchar('\n');
}

bool show_rejects(const struct request *request, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    CLEANUP(strings_free) struct strings fields = { 0 };
    if (!summary_load(request->db, request->run, &summary, err) ||
        !rejects_fields(request->db, request->run, &fields, err))
        return false;
    if (!request->json) {
        /* Without the byte-order mark, Excel would not read it as UTF-8. */
        printf("\uFEFF" CORRECTIONS_LINE "," CORRECTIONS_COLUMN "," CORRECTIONS_ERROR,
               (long long)request->run);
        for (size_t i = 0; i < fields.count; i++)
            print_cell(",", text_of(fields.items[i]));
        putchar('\n');
    }
    return rejects_each(request->db, request->run, fields.count, request->json ? print_json : print_csv,
                        &fields, err);
}

#include "common/report/export.h"

#include "common/ledger/rejects.h"
#include "common/read/byte_marks.h"
#include "common/read/corrections.h"
#include "common/read/multifile.h"
#include "common/report/summary.h"

#include <csv.h>

struct printing {
    struct strings fields;
    FILE *out;
};

static void print_json(void *context, const struct reject *reject)
{
    const struct strings *fields = &((struct printing *)context)->fields;
    FILE *out = ((struct printing *)context)->out;
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_integer(json, "line", (int64_t)multifile_line(reject->record.line));
    if (multifile_file(reject->record.line) > 1)
        json_integer(json, "file", (int64_t)multifile_file(reject->record.line));
    json_text(json, "column", reject->column);
    json_text(json, "error", reject->error);
    json_open_object(json, "row");
    for (size_t i = 0; i < fields->count; i++)
        json_text(json, fields->items[i], reject->record.fields[i]);
    json_close_object(json);
    json_close_object(json);
    CLEANUP(freep) char *line = json_finish(json);
    fprintf(out, "%s\n", line);
}

/* Prints the comma before it too. */
static void print_cell(FILE *out, struct text text)
{
    CLEANUP(buffer_free) struct buffer cell = { 0 };
    CLEANUP(buffer_free) struct buffer marked = { 0 };
    byte_marks_write(text, &marked);
    corrections_guard(buffer_text(&marked), &cell);
    fputc(',', out);
    if (cell.length)
        csv_fwrite(out, cell.data, cell.length);
}

static void print_csv(void *context, const struct reject *reject)
{
    const struct strings *fields = &((struct printing *)context)->fields;
    FILE *out = ((struct printing *)context)->out;
    fputs(MULTIFILE_LINE_SHOW(reject->record.line), out);
    print_cell(out, reject->column);
    CLEANUP(buffer_free) struct buffer error = { 0 };
    buffer_add_text(&error, reject->error);
    if (reject->record.problem.length)
        corrections_seal(reject->record.fields, fields->count, &error);
    print_cell(out, buffer_text(&error));
    for (size_t i = 0; i < fields->count; i++)
        print_cell(out, reject->record.fields[i]);
    fputc('\n', out);
}

bool export_rejects(struct db *db, int64_t run, bool as_json, FILE *out, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    CLEANUP(strings_free) struct strings fields = { 0 };
    if (!summary_load(db, run, &summary, err) || !rejects_fields(db, run, &fields, err))
        return false;
    if (!as_json) {
        /* Without the byte-order mark, Excel would not read it as UTF-8. */
        fprintf(out, "\uFEFF" CORRECTIONS_LINE "," CORRECTIONS_COLUMN "," CORRECTIONS_ERROR, (long long)run);
        for (size_t i = 0; i < fields.count; i++)
            print_cell(out, text_of(fields.items[i]));
        fputc('\n', out);
    }
    return rejects_each(db, run, fields.count, as_json ? print_json : print_csv,
                        &(struct printing){ fields, out }, err);
}

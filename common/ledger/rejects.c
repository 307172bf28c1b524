#include "common/ledger/rejects.h"

#include "common/pg/column.h"

void fault_set(struct fault *fault, const char *column, struct text value, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *reason = string_vformat(format, arguments);
    va_end(arguments);
    CLEANUP(freep) char *message = value.data ? string_format("\"%s\" %s", TEXT_SHOW(value), reason) : NULL;
    fault->column = column;
    fault->hides_key = false;
    text_show_in(text_of(reason), fault->reason, sizeof fault->reason);
    text_show_in(text_of(message ? message : reason), fault->message, sizeof fault->message);
}

static void add_message(struct buffer *rows, const struct db *db, const char *message)
{
    CLEANUP(freep) char *storable = db_storable(db, message);
    copy_add_value(rows, text_of(storable));
}

void rejects_add(struct rejects *rejects, const struct db *db, int64_t run, uint64_t ordinal, uint64_t line,
                 struct text encoded_record, const struct fault *fault)
{
    enum { COLUMNS = 8 };
    buffer_add_u16(&rejects->rows, COLUMNS);
    copy_add_bigint(&rejects->rows, (uint64_t)run);
    copy_add_bigint(&rejects->rows, ordinal);
    copy_add_bigint(&rejects->rows, line);
    copy_add_value(&rejects->rows, text_of(fault->column));
    add_message(&rejects->rows, db, fault->reason);
    add_message(&rejects->rows, db, fault->message);
    copy_add_value(&rejects->rows, (struct text){ fault->hides_key ? "\1" : "", 1 });
    copy_add_value(&rejects->rows, encoded_record);
}

bool rejects_store(struct rejects *rejects, struct db *db, struct error *err)
{
    bool stored = !rejects->rows.length ||
                  db_done(db_copy(
                      db,
                      "COPY feedd.reject (run, ordinal, line, column_name, reason, error, hides_key, record) "
                      "FROM STDIN (FORMAT binary)",
                      buffer_text(&rejects->rows), err));
    rejects_free(rejects);
    return stored;
}

void rejects_free(struct rejects *rejects)
{
    buffer_free(&rejects->rows);
}

bool rejects_fields(struct db *db, int64_t run, struct strings *fields, struct error *err)
{
    DB_RESULT result =
        db_query(db, err, "SELECT unnest(fields) AS name FROM feedd.run_plan WHERE id = $1", DB_INT(run));
    db_add_column(result, "name", fields);
    return result != NULL;
}

struct reject_visit {
    size_t field_count;
    struct text *fields;
    void (*visit)(void *context, const struct reject *reject);
    void *context;
};

static bool read_reject(void *context, struct text values, struct error *err)
{
    const struct reject_visit *visit = context;
    struct reject reject = { .record.fields = visit->fields };
    reject.column = copy_take_value(&values);
    reject.error = copy_take_value(&values);
    if (!record_decode(copy_take_value(&values), visit->field_count, &reject.record))
        return fail(err, ERROR_FAILED, "a row of feedd.reject is damaged; run the import again");
    visit->visit(visit->context, &reject);
    return true;
}

bool rejects_each(struct db *db, int64_t run, size_t field_count,
                  void (*visit)(void *, const struct reject *), void *context, struct error *err)
{
    CLEANUP(freep) struct text *fields = allocate(field_count, sizeof *fields);
    CLEANUP(freep)
    char *sql = string_format("COPY (SELECT column_name, error, record FROM feedd.reject "
                              "WHERE run = %lld ORDER BY ordinal) TO STDOUT (FORMAT binary)",
                              (long long)run);
    return db_copy_out(db, sql, read_reject, &(struct reject_visit){ field_count, fields, visit, context },
                       err);
}

struct resource *rejects_settings(struct db *db, int64_t run, const char *table, struct error *err)
{
    DB_RESULT result = db_query(db, err,
                                "SELECT settings FROM feedd.run JOIN feedd.run_plan USING (id) WHERE id = $1 "
                                "AND target = $2 AND settings <> ''",
                                DB_INT(run), DB_TEXT(table));
    if (PQntuples(result))
        return resource_parse(db_string(result, 0, "settings"), err);
    if (result || err->kind == ERROR_FAILED)
        error_set(err, ERROR_FAILED,
                  "these are the rejects of run %lld, and this database has no such run of table %s; "
                  "choose the resource that they came from, or import the whole feed again",
                  (long long)run, table);
    return NULL;
}

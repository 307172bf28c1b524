#include "common/ledger/deferred.h"

#include "common/chunk/chunk.h"

enum { MOST_ROWS_READ = 3000 };

void deferred_add(struct buffer *rows, int64_t run, uint64_t ordinal, bool contested,
                  struct text encoded_record)
{
    enum { COLUMNS = 4 };
    buffer_add_u16(rows, COLUMNS);
    copy_add_bigint(rows, (uint64_t)run);
    copy_add_bigint(rows, ordinal);
    copy_add_value(rows, (struct text){ contested ? "\1" : "", 1 });
    copy_add_value(rows, encoded_record);
}

bool deferred_store(struct buffer *rows, struct db *db, struct error *err)
{
    bool stored = !rows->length ||
                  db_done(db_copy(
                      db, "COPY feedd.deferred (run, ordinal, contested, record) FROM STDIN (FORMAT binary)",
                      buffer_text(rows), err));
    buffer_free(rows);
    return stored;
}

struct deferred_page {
    struct deferred_cursor *cursor;
    struct buffer *records;
};

static bool keep_record(void *context, struct text values, struct error *err)
{
    (void)err;
    struct deferred_page *page = context;
    page->cursor->past = (int64_t)load_u64(copy_take_value(&values).data);
    buffer_add_text(page->records, copy_take_value(&values));
    return true;
}

bool deferred_read(struct db *db, struct deferred_cursor *cursor, struct buffer *records, struct error *err)
{
    const char *order = cursor->backwards ? "DESC" : "ASC";
    long long past = cursor->past < 0 && cursor->backwards ? INT64_MAX : cursor->past;
    /* The table is seldom analysed in time, and a sort would read all of the run for each piece. */
    CLEANUP(freep)
    char *sql = string_format(
        "SET LOCAL enable_sort = off; COPY (SELECT ordinal, record FROM ("
        "  SELECT ordinal, record, sum(length(record)) OVER (ORDER BY ordinal %s) - length(record) AS before"
        "  FROM feedd.deferred WHERE run = %lld AND ordinal %c %lld AND (%s OR NOT contested)"
        "  ORDER BY ordinal %s LIMIT %d) next WHERE before < %d) TO STDOUT (FORMAT binary); RESET "
        "enable_sort",
        order, (long long)cursor->run, cursor->backwards ? '<' : '>', past,
        cursor->with_contested ? "true" : "false", order, MOST_ROWS_READ, CHUNK_TARGET_BYTES);
    records->length = 0;
    return db_copy_out(db, sql, keep_record, &(struct deferred_page){ cursor, records }, err);
}

bool deferred_fetch(struct db *db, int64_t run, const char *ordinals, struct buffer *records,
                    struct error *err)
{
    CLEANUP(freep)
    char *sql =
        string_format("COPY (SELECT n, (SELECT record FROM feedd.deferred WHERE run = %lld AND ordinal = n) "
                      "FROM unnest('{%s}'::bigint[]) AS n) TO STDOUT (FORMAT binary)",
                      (long long)run, ordinals);
    return db_copy_out(db, sql, keep_record,
                       &(struct deferred_page){ &(struct deferred_cursor){ 0 }, records }, err);
}

static bool change_rows(struct db *db, const char *statement, int64_t run, const char *ordinals,
                        const char *except, int64_t *count, struct error *err)
{
    DB_RESULT result = db_script(db, err,
                                 "%s run = %lld AND ordinal = ANY (ARRAY("
                                 "SELECT unnest('{%s}'::bigint[]) EXCEPT SELECT unnest('{%s}'::bigint[])))",
                                 statement, (long long)run, ordinals, except);
    if (result)
        *count += db_affected(result);
    return result != NULL;
}

bool deferred_remove(struct db *db, int64_t run, const char *ordinals, const char *except, int64_t *removed,
                     struct error *err)
{
    return change_rows(db, "DELETE FROM feedd.deferred WHERE", run, ordinals, except, removed, err);
}

bool deferred_admit(struct db *db, int64_t run, const char *ordinals, const char *except, int64_t *admitted,
                    struct error *err)
{
    return change_rows(db, "UPDATE feedd.deferred SET contested = false WHERE contested AND", run, ordinals,
                       except, admitted, err);
}

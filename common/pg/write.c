#include "common/pg/write.h"

static const char exhausted_sql[] = {
#include "common/pg/exhausted.sql.inc"
};

/* The server's functions that cast a bigint, such as nextval gives, to integer and to smallint. */
static bool failed_to_narrow(const struct db *db)
{
    const char *function = PQresultErrorField(db_failure(db), PG_DIAG_SOURCE_FUNCTION);
    return function && (strcmp(function, "int84") == 0 || strcmp(function, "int82") == 0);
}

/*
 * PostgreSQL says only "integer out of range", and the column may be in any table that the write reaches. It
 * is the one whose sequence this session drew from last.
 */
static bool find_exhausted(struct db *db, char **column, struct error *err)
{
    DB_RESULT candidates = db_script(db, err, "%s", exhausted_sql);
    for (int i = 0; i < PQntuples(candidates) && !*column; i++) {
        if (!db_savepoint_begin(db, err))
            return false;
        /* This fails for a sequence that the session has not used. */
        DB_RESULT drawn = db_query(db, err, "SELECT WHERE currval($1::oid) = lastval()",
                                   DB_TEXT(db_string(candidates, i, "sequence")));
        if (!db_savepoint_end(db, drawn != NULL, err) && err->kind != ERROR_FAILED)
            return false;
        if (PQntuples(drawn))
            *column =
                string_format("%s (%s)", db_string(candidates, i, "name"), db_string(candidates, i, "type"));
    }
    return candidates != NULL;
}

bool table_end_write(const struct table *table, struct db *db, bool succeeded, struct error *err)
{
    PIECE checks = string_format("SET CONSTRAINTS ALL IMMEDIATE; %s", table->deferral ?: "");
    if (db_savepoint_end_after(db, succeeded, checks, err))
        return true;
    if (err->kind != ERROR_ROW || !failed_to_narrow(db))
        return false;
    struct error cause = *err;
    PIECE column = NULL;
    if (!find_exhausted(db, &column, err))
        return false;
    if (column)
        return fail(err, ERROR_FAILED, "%s has run out of ids; change its type to bigint", column);
    *err = cause;
    return false;
}

/* Statements, transactions and COPY. */
#include "common/pg/connection.h"

#include <sys/param.h>
#include <unistd.h>

static const char copy_header[19] = "PGCOPY\n\377\r\n";
enum { COPY_PIECE_BYTES = 64 << 10, LONG_COPY_ROWS = 10000, PAUSE_MICROS = 300 };

static bool begin_request(struct db *db, struct error *err)
{
    PQclear(TAKE(db->failure));
    return db_connect(db, err);
}

/* The connection is lost. If the server sent an error before that, reports it, as it names the cause. */
static PGresult *fail_after(struct db *db, PGresult *kept, struct error *err)
{
    if (kept && err->kind == ERROR_TRANSIENT && PQresultStatus(kept) == PGRES_FATAL_ERROR) {
        db_fail_with(db, kept, err);
        err->kind = ERROR_TRANSIENT;
    } else
        PQclear(kept);
    return NULL;
}

/* Which of a script's results matters most: an error, else one with rows, else any. */
static int rank(const PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    return !result ? 0 : status == PGRES_FATAL_ERROR ? 3 : status == PGRES_TUPLES_OK ? 2 : 1;
}

/*
 * Reads results until the request is over or a COPY starts. Keeps the first error, else the last best result.
 */
static PGresult *collect(struct db *db, struct error *err)
{
    PGresult *kept = NULL;
    for (;;) {
        while (PQisBusy(db->connection))
            if (!db_exchange(db, err))
                return fail_after(db, kept, err);
        PGresult *next = PQgetResult(db->connection);
        if (!next)
            break;
        if (PQresultStatus(next) == PGRES_COPY_IN || PQresultStatus(next) == PGRES_COPY_OUT) {
            PQclear(kept);
            return next;
        }
        bool better = rank(kept) < 3 && rank(next) >= rank(kept);
        PQclear(better ? kept : next);
        kept = better ? next : kept;
    }
    if (kept && PQresultStatus(kept) != PGRES_FATAL_ERROR)
        return kept;
    db_fail_with(db, kept, err);
    return NULL;
}

static PGresult *collect_if(bool sent, struct db *db, struct error *err)
{
    return sent || db_fail_lost(db, err) ? collect(db, err) : NULL;
}

PGresult *db_query_params(struct db *db, const char *sql, const struct db_param *params, size_t count,
                          struct error *err)
{
    if (!begin_request(db, err))
        return NULL;
    CLEANUP(freep) const char **values = allocate(count, sizeof *values);
    CLEANUP(freep) Oid *types = allocate(count, sizeof *types);
    CLEANUP(freep) int *lengths = allocate(count, sizeof *lengths);
    CLEANUP(freep) int *formats = allocate(count, sizeof *formats);
    for (size_t i = 0; i < count; i++) {
        values[i] = params[i].value.data;
        types[i] = params[i].type;
        lengths[i] = (int)params[i].value.length;
        formats[i] = params[i].type != InvalidOid;
    }
    return collect_if(PQsendQueryParams(db->connection, sql, (int)count, types, values, lengths, formats, 0),
                      db, err);
}

PGresult *db_script(struct db *db, struct error *err, const char *format, ...)
{
    if (!begin_request(db, err))
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *sql = string_vformat(format, arguments);
    va_end(arguments);
    return collect_if(PQsendQuery(db->connection, sql), db, err);
}

bool db_done(PGresult *result)
{
    bool done = result != NULL;
    PQclear(result);
    return done;
}

bool db_commit(struct db *db, struct error *err)
{
    /* COMMIT would "succeed" on a failed transaction, or on a new connection. */
    if (PQtransactionStatus(db->connection) != PQTRANS_INTRANS)
        return fail(err, ERROR_TRANSIENT, "database: the transaction ended before its commit");
    return db_done(db_script(db, err, "COMMIT"));
}

void db_rollback(struct db *db)
{
    PGTransactionStatusType status = PQtransactionStatus(db->connection);
    struct error ignored;
    if (status == PQTRANS_IDLE)
        return;
    PGresult *cause = TAKE(db->failure);
    if ((status != PQTRANS_INTRANS && status != PQTRANS_INERROR) ||
        !db_done(db_script(db, &ignored, "ROLLBACK")))
        db_disconnect(db);
    PQclear(db->failure);
    db->failure = cause;
}

bool db_savepoint_begin(struct db *db, struct error *err)
{
    return db_done(db_script(db, err, "SAVEPOINT feedd"));
}

bool db_savepoint_end_after(struct db *db, bool succeeded, const char *last, struct error *err)
{
    if (succeeded && db_done(db_script(db, err, "%sRELEASE feedd", last)))
        return true;
    if (err->kind != ERROR_ROW && err->kind != ERROR_FAILED)
        return false;
    DB_RESULT cause = TAKE(db->failure);
    if (db_done(db_script(db, err, "ROLLBACK TO feedd; RELEASE feedd")))
        db->failure = TAKE(cause);
    return false;
}

bool db_savepoint_end(struct db *db, bool succeeded, struct error *err)
{
    return db_savepoint_end_after(db, succeeded, "", err);
}

bool db_copy_rows(struct db *db, struct text rows, struct error *err)
{
    /* In pieces, so that the server starts at once and libpq's buffer stays small. */
    for (size_t sent = 0; sent < rows.length; sent += COPY_PIECE_BYTES) {
        if (PQputCopyData(db->connection, rows.data + sent, (int)MIN(rows.length - sent, COPY_PIECE_BYTES)) !=
            1)
            return db_fail_lost(db, err);
        while (PQflush(db->connection) == 1)
            if (!db_exchange(db, err))
                return false;
    }
    return true;
}

bool db_copy_begin(struct db *db, const char *sql, struct error *err)
{
    return db_done(db_script(db, err, "%s", sql)) &&
           db_copy_rows(db, (struct text){ copy_header, sizeof copy_header }, err);
}

PGresult *db_copy_end(struct db *db, struct error *err)
{
    if (!db_copy_rows(db, text_of("\377\377"), err))
        return NULL;
    return collect_if(PQputCopyEnd(db->connection, NULL) == 1, db, err);
}

PGresult *db_copy(struct db *db, const char *sql, struct text rows, struct error *err)
{
    return db_copy_begin(db, sql, err) && db_copy_rows(db, rows, err) ? db_copy_end(db, err) : NULL;
}

bool db_copy_out(struct db *db, const char *sql, bool (*on_row)(void *, struct text, struct error *),
                 void *context, struct error *err)
{
    if (!db_done(db_script(db, err, "%s", sql)))
        return false;
    /* Each message is one row; the first has the header before it, and the last is the trailer. */
    for (size_t skip = sizeof copy_header + sizeof(int16_t), rows = 0;;) {
        CLEANUP(freep) char *row = NULL;
        int length = PQgetCopyData(db->connection, &row, true);
        if (length < 0)
            return db_done(collect_if(length == -1, db, err));
        /* Waking for each 8 kB that the server sends slows both sides, so a long COPY lets data pile up. */
        rows += length > 0;
        if (length == 0 && rows > LONG_COPY_ROWS &&
            poll(&(struct pollfd){ PQsocket(db->connection), .events = POLLIN }, 1, 0) == 0)
            usleep(PAUSE_MICROS);
        if (length == 0 && !db_exchange(db, err))
            return false;
        if ((size_t)length > skip &&
            !on_row(context, (struct text){ row + skip, (size_t)length - skip }, err)) {
            db_disconnect(db);
            return false;
        }
        skip = length ? sizeof(int16_t) : skip;
    }
}

char *db_storable(const struct db *db, const char *message)
{
    const char *encoding = PQparameterStatus(db->connection, "server_encoding");
    bool unicode = !encoding || strcmp(encoding, "UTF8") == 0 || strcmp(encoding, "SQL_ASCII") == 0;
    char *copy = string_copy(message);
    for (char *at = copy + (unicode ? text_valid_length(text_of(copy)) : 0); *at; at++)
        if ((uint8_t)*at > INT8_MAX)
            *at = '?';
    return copy;
}

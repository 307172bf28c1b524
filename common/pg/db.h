/*
 * One connection to PostgreSQL, for one thread at a time. It is made when first needed, and again after it is
 * lost. Every call that blocks ticks the waiter. Nothing is kept in the session between transactions, so
 * PgBouncer may stand in between.
 *
 * A call that fails gives NULL or false, and the kind of its error says what to do (failure.c has the table):
 * ERROR_TRANSIENT for an outage or a conflict, ERROR_ROW for bad values, ERROR_CONFIG for a refused login,
 * and ERROR_FAILED for the rest. Nothing is retried here. After a failure within a transaction, call
 * db_rollback or db_savepoint_end. The caller clears each result, most easily by declaring it as a DB_RESULT.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/list.h"
#include "common/base/wait.h"

#include <libpq-fe.h>

struct db;

/* The OIDs of built-in types are the same in every PostgreSQL. */
enum {
    OID_BYTEA = 17,
    OID_BOOL = 16,
    OID_TEXT = 25,
    OID_TEXT_ARRAY = 1009,
    OID_INT4 = 23,
    OID_INT4_ARRAY = 1007,
    OID_JSON = 114,
    OID_JSONB = 3802,
    OID_MONEY = 790,
    OID_NUMERIC = 1700
};

/*
 * A NULL `url` leaves the choice to libpq's PG* variables. When the server has said nothing for two
 * heartbeats, a second connection asks whether it is still working; see is_abandoned in connection.c.
 */
struct db *db_new(const char *url, int64_t heartbeat_ms, struct waiter waiter);
void db_free(struct db *db);
DEFINE_CLEANUP(struct db *, db_free)
DEFINE_CLEANUP(PGresult *, PQclear)
#define DB_RESULT CLEANUP(PQclearp) PGresult *

bool db_is_connected(const struct db *db);

void db_set_waiter(struct db *db, struct waiter waiter);
struct waiter db_waiter(const struct db *db);

/* A parameter. Without a `type` it is sent as text and must end with a NUL; with one it is sent in binary. */
struct db_param {
    struct text value;
    Oid type;
};
#define DB_TEXT(string) ((struct db_param){ .value = text_of(string) })
#define DB_BYTES(text) ((struct db_param){ (text), OID_BYTEA })
#define DB_BOOL(flag) DB_TEXT((flag) ? "t" : "f")
#define DB_INT(number) DB_TEXT(db_format_int((int64_t)(number), (char[24]){ 0 }))
const char *db_format_int(int64_t number, char out[static 24]);

/* One statement with parameters. NULL on failure. */
PGresult *db_query_params(struct db *db, const char *sql, const struct db_param *params, size_t count,
                          struct error *err);
#define db_query(db, err, sql, ...)                                    \
    db_query_params(db, sql, (const struct db_param[]){ __VA_ARGS__ }, \
                    COUNT_OF(((const struct db_param[]){ __VA_ARGS__ })), err)

/*
 * Runs any number of statements in one round trip, and gives the result of the last one that yields rows. The
 * arguments are pasted in as they are, so quote them with db_literal or db_identifier.
 */
PGresult *db_script(struct db *db, struct error *err, const char *format, ...) PRINTF(3, 4);

/* Frees a result and says whether there was one, for statements where only success matters. */
MUST_CHECK bool db_done(PGresult *result);

/* These read a value by the name of its column, which must exist. NULL reads as 0, false or NULL. */
int64_t db_int(const PGresult *result, int row, const char *column);
bool db_bool(const PGresult *result, int row, const char *column);
const char *db_string(const PGresult *result, int row, const char *column); /* borrowed from `result` */
char *db_string_copy(const PGresult *result, int row, const char *column);

/* Rows that a statement wrote. */
int64_t db_affected(PGresult *result);

/*
 * Starts a transaction that behaves the same whatever the server's defaults are.
 * - Compiling a statement (jit) takes longer than applying a chunk does.
 * - A statement timeout would stop a slow chunk again at every try.
 * - An abandoned transaction must not keep its locks. A session in COPY does not count as idle, so there only
 *   keepalives tell the server that feedd's machine is gone.
 */
#define DB_BEGIN                                                                                   \
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; SET LOCAL jit = off; " \
    "SET LOCAL idle_in_transaction_session_timeout = '5min'; "                                     \
    "SET LOCAL tcp_keepalives_idle = 60; SET LOCAL tcp_keepalives_interval = 10"
MUST_CHECK bool db_commit(struct db *db, struct error *err);

/* Leaves any open transaction, by disconnecting if need be. db_failure still tells what led to it. */
void db_rollback(struct db *db);

/* Binary COPY FROM. Rows come as a field count and length-prefixed values; header and trailer are added. */
MUST_CHECK bool db_copy_begin(struct db *db, const char *sql, struct error *err);
MUST_CHECK bool db_copy_rows(struct db *db, struct text rows, struct error *err);
PGresult *db_copy_end(struct db *db, struct error *err);

/* Binary COPY TO; `on_row` gets each row's length-prefixed values. */
MUST_CHECK bool db_copy_out(struct db *db, const char *sql,
                            bool (*on_row)(void *context, struct text values, struct error *err),
                            void *context, struct error *err);

/* Takes the first of a row's length-prefixed values; NULL is absent text. */
static inline struct text copy_take_value(struct text *values)
{
    int32_t length = (int32_t)load_u32(values->data);
    struct text value = { length < 0 ? NULL : values->data + sizeof length, length < 0 ? 0 : (size_t)length };
    values->data += sizeof length + value.length;
    values->length -= sizeof length + value.length;
    return value;
}

/* As copy_take_value, but the result includes the length prefix. */
static inline struct text copy_take_prefixed(struct text *values)
{
    const char *start = values->data;
    copy_take_value(values);
    return (struct text){ start, (size_t)(values->data - start) };
}

/* Appends a value with its length prefix; absent text becomes NULL. */
static inline void copy_add_value(struct buffer *row, struct text value)
{
    buffer_add_u32(row, value.data ? (uint32_t)value.length : UINT32_MAX);
    if (value.data)
        buffer_add_text(row, value);
}

static inline void copy_add_bigint(struct buffer *row, uint64_t value)
{
    buffer_add_u32(row, sizeof value);
    buffer_add_u64(row, value);
}

/* db_copy_begin, db_copy_rows and db_copy_end in one call. */
PGresult *db_copy(struct db *db, const char *sql, struct text rows, struct error *err);

/* The server's own report of the last failure, for PQresultErrorField; NULL if there was none. */
const PGresult *db_failure(const struct db *db);

/* Whether the SQLSTATE of the last failure starts with `sqlstate`. */
bool db_failed_with(const struct db *db, const char *sqlstate);

/* A copy of `message` with "?" for the bytes that the database's encoding may refuse. The caller frees it. */
char *db_storable(const struct db *db, const char *message);

/* `string` as a literal. The caller frees it. */
char *db_literal(const char *string);

/* `prefix` and `name` as one quoted identifier. The caller frees it. */
char *db_identifier(const char *prefix, const char *name);

/* Text values as an array literal, for a parameter. The caller frees it. */
char *db_text_array(const struct strings *strings);

/* Declare variables for building SQL, which are freed at the end of their scope: a buffer, and a string. */
#define SQL CLEANUP(buffer_free) struct buffer
#define PIECE CLEANUP(freep) char *

/*
 * Bracket work that may fail without ending the transaction. db_savepoint_end releases the savepoint if the
 * work `succeeded`, and then gives true. Otherwise it rolls back to the savepoint and gives false, with `err`
 * and db_failure unchanged. If `err` is neither ERROR_ROW nor ERROR_FAILED, the whole transaction is lost and
 * the caller must call db_rollback.
 */
MUST_CHECK bool db_savepoint_begin(struct db *db, struct error *err);
MUST_CHECK bool db_savepoint_end(struct db *db, bool succeeded, struct error *err);

/* As db_savepoint_end, but first runs `last`, which may still fail. Each statement in it ends with ";". */
MUST_CHECK bool db_savepoint_end_after(struct db *db, bool succeeded, const char *last, struct error *err);

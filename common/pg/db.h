/*
 * One connection to PostgreSQL, made when first needed and again after it is lost. No call blocks without
 * ticking the waiter, and nothing is kept in the session between transactions, so PgBouncer may stand
 * between.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/list.h"
#include "common/base/wait.h"

#include <libpq-fe.h>

struct db;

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

/* A NULL `url` leaves it to libpq's PG* variables. Silence is questioned after two heartbeats. */
struct db *db_new(const char *url, int64_t heartbeat_ms, struct waiter waiter);
void db_free(struct db *db);
DEFINE_CLEANUP(struct db *, db_free)
DEFINE_CLEANUP(PGresult *, PQclear)
#define DB_RESULT CLEANUP(PQclearp) PGresult *

bool db_is_connected(const struct db *db);

void db_set_waiter(struct db *db, struct waiter waiter);
struct waiter db_waiter(const struct db *db);

/* A parameter in text form, or in binary form if it has a type. */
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

/* Any number of statements in one round trip; the result is that of the last one that yields rows. */
PGresult *db_script(struct db *db, struct error *err, const char *format, ...) PRINTF(3, 4);

/* For a result that only has to exist: frees it. */
MUST_CHECK bool db_done(PGresult *result);

int64_t db_int(const PGresult *result, int row, const char *column);
bool db_bool(const PGresult *result, int row, const char *column);
const char *db_string(const PGresult *result, int row, const char *column); /* NULL for NULL */
char *db_string_copy(const PGresult *result, int row, const char *column);

/* Rows that a statement wrote. */
int64_t db_affected(PGresult *result);

/*
 * The same, whatever the server's defaults. Compiling a statement takes longer than a chunk does. A statement
 * timeout would stop a slow chunk again at every try, and an abandoned transaction must not keep its locks. A
 * session in COPY is not idle, so only keepalives tell the server that feedd's machine is gone.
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

/* The same, with its length before it. */
static inline struct text copy_take_prefixed(struct text *values)
{
    const char *start = values->data;
    copy_take_value(values);
    return (struct text){ start, (size_t)(values->data - start) };
}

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

/* A whole COPY FROM of rows that are at hand. */
PGresult *db_copy(struct db *db, const char *sql, struct text rows, struct error *err);

/* The server's own report of the last failure, for PQresultErrorField; NULL if there was none. */
const PGresult *db_failure(const struct db *db);
bool db_failed_with(const struct db *db, const char *sqlstate);

/* A message as this database can store it, whatever its encoding. The caller frees it. */
char *db_storable(const struct db *db, const char *message);

/* `string` as a literal. The caller frees it. */
char *db_literal(const char *string);

/* `prefix` and `name` as one quoted identifier. The caller frees it. */
char *db_identifier(const char *prefix, const char *name);

/* Text values as an array literal, for a parameter. The caller frees it. */
char *db_text_array(const struct strings *strings);

/* For building SQL: a growing statement, and a finished part of one. */
#define SQL CLEANUP(buffer_free) struct buffer
#define PIECE CLEANUP(freep) char *

/* A savepoint, which a failure is rolled back to unless the whole transaction is lost. Gives `succeeded`. */
MUST_CHECK bool db_savepoint_begin(struct db *db, struct error *err);
MUST_CHECK bool db_savepoint_end(struct db *db, bool succeeded, struct error *err);

/* The same, with statements that run last in it and may yet fail it. Each ends in a semicolon. */
MUST_CHECK bool db_savepoint_end_after(struct db *db, bool succeeded, const char *last, struct error *err);

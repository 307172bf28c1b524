/* For the tests of the codecs: a column of a real table, whose stored bytes are the right answer. */
#pragma once

#include "common/value/value.h"

#include <libpq-fe.h>
#include <setjmp.h>

#undef fail
#include <cmocka.h>

DEFINE_CLEANUP(PGresult *, PQclear)

static PGconn *database;
static const char *column_type;
static const struct codec *codec;
static struct conversion conversion;
static struct buffer encoded;

static inline PGresult *query(const char *sql)
{
    PGresult *result = PQexec(database, sql);
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        fail_msg("%s: %s", sql, PQerrorMessage(database));
    return result;
}

static inline int connect_database(void **state)
{
    (void)state;
    const char *url = getenv("FEEDD_TEST_DATABASE_URL");
    if (!url)
        fail_msg("%s", "FEEDD_TEST_DATABASE_URL is not set; run \"make test\"");
    database = PQconnectdb(url);
    PQclear(query("SET client_encoding = UTF8; SET DateStyle = ISO; SET client_min_messages = error"));
    return 0;
}

static inline int disconnect_database(void **state)
{
    (void)state;
    PQfinish(database);
    spelling_free(conversion.spelling);
    buffer_free(&encoded);
    return 0;
}

/* Sets the codec's spelling, and the same time zone in PostgreSQL if it has a name. */
static inline void spell(const char *decimal, const char *date_format, const char *timezone)
{
    struct error err;
    spelling_free(conversion.spelling);
    conversion.spelling = spelling_new(decimal, date_format, timezone, &err);
    if (!conversion.spelling)
        fail_msg("%s", err.message);
    CLEANUP(freep)
    char *sql = string_format("SET TimeZone = '%s'", timezone && strchr(timezone, '/') ? timezone : "UTC");
    PQclear(query(sql));
}

/* Also leaves the spelling open. */
static inline void use_column(const char *type)
{
    CLEANUP(freep)
    char *sql = string_format("DROP TABLE IF EXISTS pg_temp.t; CREATE TEMP TABLE t (v %s); TABLE t", type);
    CLEANUP(PQclearp) PGresult *result = query(sql);
    column_type = type;
    codec = codec_for(PQftype(result, 0));
    assert_non_null(codec);
    conversion.typmod = PQfmod(result, 0);
    spell(NULL, NULL, NULL);
}

/* The stored bytes and how they are printed, or no row if PostgreSQL refuses the text. */
static inline PGresult *store(const char *text)
{
    return PQexecParams(database, "INSERT INTO t VALUES ($1) RETURNING v, format('%s', v)", 1, NULL, &text,
                        NULL, NULL, 1);
}

/* From a copy of the exact size, so that the sanitizer sees a read past its end. */
static inline enum value_result convert_text(struct text text)
{
    CLEANUP(freep) char *copy = allocate(text.length ? text.length : 1, 1);
    memcpy(copy, text.data, text.length);
    conversion.evidence = 0;
    encoded.length = 0;
    return codec->encode(&conversion, (struct text){ copy, text.length }, &encoded);
}

static inline void assert_converts_to(const char *written, const PGresult *stored)
{
    const char *printed = PQgetvalue(stored, 0, 1);
    if (convert_text(text_of(written)) != VALUE_OK)
        fail_msg("%s: \"%s\" should be %s but %s", column_type, written, printed, conversion.reason);
    if (encoded.length != (size_t)PQgetlength(stored, 0, 0) ||
        memcmp(buffer_string(&encoded), PQgetvalue(stored, 0, 0), encoded.length) != 0)
        fail_msg("%s: \"%s\" should be %s but gives %s", column_type, written, printed,
                 TEXT_SHOW(buffer_text(&encoded)));
}

/* `plain` is the same value in a form that PostgreSQL reads. */
static inline void assert_reads(const char *written, const char *plain)
{
    CLEANUP(PQclearp) PGresult *stored = store(plain);
    if (PQntuples(stored) != 1)
        fail_msg("%s: %s", column_type, PQerrorMessage(database));
    assert_converts_to(written, stored);
}

static inline void assert_shows(const char *written, const char *plain, unsigned evidence)
{
    assert_reads(written, plain);
    if (conversion.evidence != evidence)
        fail_msg("\"%s\" should give evidence %u, not %u", written, evidence, conversion.evidence);
}

static inline void assert_turned_down(const char *written, enum value_result expected, const char *words)
{
    enum value_result result = convert_text(text_of(written));
    if (result != expected || !strstr(conversion.reason, words))
        fail_msg("%s: \"%s\" should give result %d with \"%s\", not %d with \"%s\"", column_type, written,
                 expected, words, result, result == VALUE_OK ? "" : conversion.reason);
}

static inline void assert_invalid(const char *written, const char *words)
{
    assert_turned_down(written, VALUE_INVALID, words);
}

static inline void assert_ambiguous(const char *written, const char *words)
{
    assert_turned_down(written, VALUE_AMBIGUOUS, words);
    assert_int_equal(conversion.evidence, 0);
}

static inline void assert_bad_setting(const char *decimal, const char *date_format, const char *timezone,
                                      const char *words)
{
    struct error err;
    assert_null(spelling_new(decimal, date_format, timezone, &err));
    assert_int_equal(err.kind, ERROR_CONFIG);
    if (!strstr(err.message, words))
        fail_msg("\"%s\" lacks \"%s\"", err.message, words);
}

/* A loop in which `item` is each of the strings that follow. */
#define foreach(item, ...)                                                                                  \
    for (const char *const *item##s = (const char *const[]){ __VA_ARGS__, NULL }, *item; (item = *item##s); \
         item##s++)

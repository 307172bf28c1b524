/* Quotes values for SQL, and reads values from results. */
#include "common/pg/db.h"

#include <assert.h>

const char *db_format_int(int64_t number, char out[static 24])
{
    snprintf(out, 24, "%lld", (long long)number);
    return out;
}

const char *db_string(const PGresult *result, int row, const char *column)
{
    int place = PQfnumber(result, column);
    assert(place >= 0);
    return PQgetisnull(result, row, place) ? NULL : PQgetvalue(result, row, place);
}

char *db_string_copy(const PGresult *result, int row, const char *column)
{
    return string_copy(db_string(result, row, column));
}

int64_t db_int(const PGresult *result, int row, const char *column)
{
    const char *value = db_string(result, row, column);
    return value ? strtoll(value, NULL, 10) : 0;
}

bool db_bool(const PGresult *result, int row, const char *column)
{
    const char *value = db_string(result, row, column);
    return value && *value == 't';
}

int64_t db_affected(PGresult *result)
{
    return strtoll(PQcmdTuples(result), NULL, 10);
}

/*
 * Puts `escape` before each `special` byte, or doubles that byte if `escape` is NUL. libpq's own quoting
 * needs a live connection. Working on bytes is safe because the client encoding is always UTF-8.
 */
static void add_quoted(struct buffer *out, const char *string, char quote, const char *special, char escape)
{
    buffer_add_byte(out, (uint8_t)quote);
    for (; *string; string++) {
        if (strchr(special, *string))
            buffer_add_byte(out, (uint8_t)(escape ? escape : *string));
        buffer_add_byte(out, (uint8_t)*string);
    }
    buffer_add_byte(out, (uint8_t)quote);
}

char *db_literal(const char *string)
{
    CLEANUP(buffer_free) struct buffer out = { 0 };
    buffer_add_byte(&out, 'E');
    add_quoted(&out, string, '\'', "'\\", 0);
    return string_copy(buffer_string(&out));
}

char *db_identifier(const char *prefix, const char *name)
{
    CLEANUP(buffer_free) struct buffer out = { 0 };
    CLEANUP(freep) char *whole = string_format("%s%s", prefix, name);
    add_quoted(&out, whole, '"', "\"", 0);
    return string_copy(buffer_string(&out));
}

char *db_text_array(const struct strings *strings)
{
    CLEANUP(buffer_free) struct buffer out = { 0 };
    for (size_t i = 0; i < strings->count; i++) {
        if (i)
            buffer_add_byte(&out, ',');
        add_quoted(&out, strings->items[i], '"', "\"\\", '\\');
    }
    return string_format("{%s}", buffer_string(&out));
}

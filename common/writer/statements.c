#include "common/writer/statements.h"

#define SQL CLEANUP(buffer_free) struct buffer
#define PIECE CLEANUP(freep) char *

char *statement_typed(const struct mapped_column *mapped, const char *sent)
{
    const struct table_column *column = mapped->column;
    if (mapped->codec->oid == column->type_oid)
        return string_copy(sent);
    if (column->typmod < 0)
        return string_format("%s::%s", sent, column->bare_type);
    /* A cast to varchar(3)[] or bit(3) would cut a value short. This calls the type's input function, as COPY
     * does. */
    return string_format("(SELECT v FROM json_to_record(json_build_object('v', %s)) AS x(v %s))", sent,
                         column->exact_type);
}

/*
 * The first `count` columns as the table s(n, c0, c1, ...). The inner SELECTs hide the arrays' length, so
 * that the planner probes the key's index and never scans the whole table for a chunk.
 */
static char *staged(const struct mapping *mapping, size_t count)
{
    SQL sent = { 0 }, typed = { 0 };
    for (size_t i = 0; i < count; i++) {
        PIECE name = string_format("r%zu", i);
        PIECE value = statement_typed(&mapping->columns[i], name);
        buffer_printf(&sent, ", unnest((SELECT $%zu)) AS %s", i + 2, name);
        buffer_printf(&typed, ", %s AS c%zu", value, i);
    }
    return string_format("(SELECT n%s FROM (SELECT unnest((SELECT $1)) AS n%s) sent) s",
                         buffer_string(&typed), buffer_string(&sent));
}

static char *stored_value(const struct mapping *mapping, size_t i)
{
    return string_format("t.%s::%s", mapping->columns[i].column->sql, mapping->columns[i].column->bare_type);
}

static char *updated_value(const struct mapping *mapping, size_t i)
{
    PIECE stored = stored_value(mapping, i);
    return mapping->columns[i].empty == EMPTY_IS_KEPT ? string_format("coalesce(s.c%zu, %s)", i, stored)
                                                      : string_format("s.c%zu", i);
}

static char *same_key(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        PIECE stored = stored_value(mapping, i);
        buffer_list(&sql, " AND ", "(%s %s s.c%zu%s", stored,
                    mapped->key->equality ? mapped->key->equality : "=", i, mapped->key->collation);
        if (mapped->empty == EMPTY_IS_NULL)
            buffer_printf(&sql, " OR t.%s IS NULL AND s.c%zu IS NULL", mapped->column->sql, i);
        buffer_add_byte(&sql, ')');
    }
    return string_copy(buffer_string(&sql));
}

/* Stored forms are compared where = is missing (json) or lenient (citext, 1.0 and 1.00). */
static char *differs(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = mapping->key_count; i < mapping->column_count && mapping->resource->mode != MODE_INSERT;
         i++) {
        PIECE stored = stored_value(mapping, i);
        PIECE value = updated_value(mapping, i);
        buffer_list(&sql, " OR ",
                    mapped_equals_by_bytes(&mapping->columns[i]) ? "%s IS DISTINCT FROM %s"
                                                                 : "record_image_ne(ROW(%s), ROW(%s))",
                    stored, value);
    }
    return string_format("(%s)", sql.length ? buffer_string(&sql) : "false");
}

char *statement_match(const struct mapping *mapping, bool preview)
{
    const char *table = mapping->table->only;
    PIECE rows = staged(mapping, mapping->column_count);
    PIECE keys = staged(mapping, mapping->key_count);
    PIECE key = same_key(mapping);
    PIECE changed = differs(mapping);
    if (preview || mapping->resource->mode == MODE_INSERT || mapping->key_count == mapping->column_count)
        return string_format(
            "SELECT count(*) FILTER (WHERE t.ctid IS NOT NULL AND %s) AS updated, count(s.*),"
            " string_agg(s.n::text, ' ') FILTER (WHERE t.ctid IS NULL) AS absent "
            "FROM %s LEFT JOIN %s t ON %s",
            changed, rows, table, key);
    SQL assignments = { 0 };
    for (size_t i = mapping->key_count; i < mapping->column_count; i++) {
        PIECE value = updated_value(mapping, i);
        buffer_list(&assignments, ", ", "%s = %s", mapping->columns[i].column->sql, value);
    }
    /* One statement has one snapshot: a row that another writer adds meanwhile cannot pass for unchanged. */
    return string_format(
        "WITH u AS (UPDATE %s t SET %s FROM %s WHERE %s AND %s RETURNING s.n) "
        "SELECT (SELECT count(*) FROM u) AS updated, string_agg(s.n::text, ' ') AS absent FROM %s "
        "WHERE s.n NOT IN (SELECT n FROM u) AND NOT EXISTS (SELECT FROM %s t WHERE %s)",
        table, buffer_string(&assignments), rows, key, changed, keys, table, key);
}

static char *column_list(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++)
        buffer_list(&sql, ", ", "%s", mapping->columns[i].column->sql);
    return string_copy(buffer_string(&sql));
}

char *statement_copy(const struct mapping *mapping)
{
    PIECE columns = column_list(mapping);
    return string_format("COPY %s (%s) FROM STDIN (FORMAT binary)", mapping->table->sql, columns);
}

char *statement_insert(const struct mapping *mapping)
{
    SQL values = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        if (mapped->empty == EMPTY_IS_KEPT && mapped->column->default_sql)
            buffer_list(&values, ", ", "coalesce(s.c%zu, (%s)::%s)", i, mapped->column->default_sql,
                        mapped->column->bare_type);
        else
            buffer_list(&values, ", ", "s.c%zu", i);
    }
    PIECE columns = column_list(mapping);
    PIECE rows = staged(mapping, mapping->column_count);
    return string_format("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", mapping->table->sql,
                         columns, buffer_string(&values), rows);
}

char *statement_sample(const struct mapping *mapping)
{
    SQL pairs = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++) {
        PIECE value = updated_value(mapping, i);
        buffer_printf(&pairs, ", t.%s::text, %s::text", mapping->columns[i].column->sql, value);
    }
    PIECE rows = staged(mapping, mapping->column_count);
    PIECE key = same_key(mapping);
    PIECE changed = differs(mapping);
    return string_format("SELECT s.n, t.ctid IS NULL AS absent%s FROM %s LEFT JOIN %s t ON %s "
                         "WHERE CASE WHEN t.ctid IS NULL THEN %s ELSE %s END ORDER BY 1",
                         buffer_string(&pairs), rows, mapping->table->only, key,
                         mapping->resource->mode == MODE_UPDATE ? "false" : "true", changed);
}

char *statement_screen(const struct mapping *mapping)
{
    const struct table *table = mapping->table;
    SQL cases = { 0 }, named = { 0 };
    /* A BEFORE trigger may mend a row first. */
    for (size_t i = 0; i < table->constraint_count && !table->has_before_trigger; i++)
        if (table->constraints[i].condition && mapping_has_all(mapping, &table->constraints[i].columns))
            buffer_printf(&cases, " WHEN NOT (%s) THEN %zu", table->constraints[i].condition, i);
    if (!cases.length)
        return NULL;
    for (size_t i = 0; i < mapping->column_count; i++)
        buffer_printf(&named, ", c%zu AS %s", i, mapping->columns[i].column->sql);
    PIECE rows = staged(mapping, mapping->column_count);
    return string_format("SELECT * FROM (SELECT \"feedd.n\" AS n, CASE%s END AS broken "
                         "FROM (SELECT n AS \"feedd.n\"%s FROM %s) s) screened WHERE broken IS NOT NULL",
                         buffer_string(&cases), buffer_string(&named), rows);
}

char *statement_cast(const struct mapping *mapping, size_t column)
{
    PIECE rows = staged(mapping, mapping->column_count);
    return string_format("SELECT count(s.c%zu::%s) FROM %s", column,
                         mapping->columns[column].column->declared_type, rows);
}

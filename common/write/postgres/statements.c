#include "common/write/postgres/statements.h"

#include "common/map/ownership.h"
#include "common/write/postgres/arrays.h"
#include "common/write/postgres/history.h"

#include <sys/param.h>

enum { MOST_NULLABLE_PARTS = 5 };

static char *staged(const struct mapping *mapping, size_t count)
{
    return arrays_table(mapping->columns, count);
}

static char *stored_value(const struct mapping *mapping, size_t i)
{
    return string_format("t.%s::%s", mapping->columns[i].column->sql, mapping->columns[i].column->bare_type);
}

static char *updated_value(const struct mapping *mapping, size_t i)
{
    PIECE stored = stored_value(mapping, i);
    PIECE marked = mapping->columns[i].restores ? row_is_marked(mapping) : NULL;
    if (marked)
        return string_format("(CASE WHEN %s THEN s.c%zu ELSE %s END)", marked, i, stored);
    return mapping->columns[i].empty == EMPTY_IS_KEPT ? string_format("coalesce(s.c%zu, %s)", i, stored)
                                                      : string_format("s.c%zu", i);
}

/* The key's parts are equal, but for those that may be NULL and have their bit in `nulls`, which are. */
static char *same_key_with(const struct mapping *mapping, unsigned nulls)
{
    SQL sql = { 0 };
    for (size_t i = 0, nullable = 0; i < mapping->key_count; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        PIECE stored = stored_value(mapping, i);
        PIECE equal =
            string_format("%s %s s.c%zu%s", stored, mapped->key->equality ?: "=", i, mapped->key->collation);
        PIECE both_null = string_format("t.%s IS NULL AND s.c%zu IS NULL", mapped->column->sql, i);
        if (mapped->empty == EMPTY_IS_NULL && nullable >= MOST_NULLABLE_PARTS)
            buffer_list(&sql, " AND ", "(%s OR %s)", equal, both_null);
        else
            buffer_list(&sql, " AND ", "%s",
                        mapped->empty == EMPTY_IS_NULL && nulls >> nullable++ & 1 ? both_null : equal);
    }
    return string_copy(buffer_string(&sql));
}

/*
 * An index cannot find "equal, or both NULL" without reading all of its NULLs, so each pattern of NULLs is
 * asked for apart. The arrays, which take NULL for equal to NULL, let a small table be hashed instead.
 */
char *statement_same_key(const struct mapping *mapping)
{
    SQL patterns = { 0 }, hashable = { 0 };
    size_t nullable = 0;
    for (size_t i = 0; i < mapping->key_count; i++) {
        PIECE stored = stored_value(mapping, i);
        if (mapping->columns[i].empty == EMPTY_IS_NULL && ++nullable &&
            mapped_equals_by_bytes(&mapping->columns[i]))
            buffer_printf(&hashable, " AND ARRAY[%s] = ARRAY[s.c%zu%s]", stored, i,
                          mapping->columns[i].key->collation);
    }
    for (unsigned nulls = 0; nulls < 1U << MIN(nullable, MOST_NULLABLE_PARTS); nulls++) {
        PIECE pattern = same_key_with(mapping, nulls);
        buffer_list(&patterns, " OR ", "%s", pattern);
    }
    return string_format("(%s)%s", buffer_string(&patterns), buffer_string(&hashable));
}

/* Stored forms are compared where = is missing (json) or lenient (citext, 1.0 and 1.00). */
static char *differs(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++) {
        if (!mapped_is_updated(mapping, &mapping->columns[i]))
            continue;
        PIECE stored = stored_value(mapping, i);
        PIECE value = updated_value(mapping, i);
        buffer_list(&sql, " OR ",
                    mapped_equals_by_bytes(&mapping->columns[i]) ? "%s IS DISTINCT FROM %s"
                                                                 : "record_image_ne(ROW(%s), ROW(%s))",
                    stored, value);
    }
    return string_format("(%s)", sql.length ? buffer_string(&sql) : "false");
}

/* Makes a preview fail on each value that a column's type or domain would refuse. */
static char *every_cast(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++)
        if (mapped_is_judged_in_sql(&mapping->columns[i]) && mapping->columns[i].empty != EMPTY_IS_KEPT)
            buffer_printf(&sql, " + count(s.c%zu::%s)", i, mapping->columns[i].column->declared_type);
    return string_copy(buffer_string(&sql));
}

#define PLACES "string_agg(s.n::text, ' ')"

/*
 * Adds `found.differs` to each staged row, which is NULL if it is absent. A plain join would carry the
 * columns of both sides, more than PostgreSQL allows for a wide table.
 */
static char *looked_up(const struct mapping *mapping)
{
    PIECE rows = staged(mapping, mapping->column_count);
    PIECE key = statement_same_key(mapping);
    PIECE changed = differs(mapping);
    return string_format(
        "%s LEFT JOIN LATERAL (SELECT %s AS differs FROM %s t WHERE %s OFFSET 0) found ON true", rows,
        changed, mapping->table->only, key);
}

static char *statement_compare(const struct mapping *mapping, bool preview)
{
    PIECE rows = looked_up(mapping);
    PIECE casts = preview ? every_cast(mapping) : string_copy("");
    return string_format(
        "SELECT count(*) FILTER (WHERE found.differs) AS updated, 0%s, NULL AS vetoed, " PLACES
        " FILTER (WHERE found.differs IS NULL) AS absent FROM %s",
        casts, rows);
}

char *statement_match(const struct mapping *mapping, int64_t run)
{
    SQL assignments = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++) {
        PIECE value = updated_value(mapping, i);
        if (mapped_is_updated(mapping, &mapping->columns[i]))
            buffer_list(&assignments, ", ", "%s = %s", mapping->columns[i].column->sql, value);
    }
    if (!run || !assignments.length)
        return statement_compare(mapping, !run);
    PIECE rows = staged(mapping, mapping->column_count);
    PIECE left = looked_up(mapping);
    PIECE key = statement_same_key(mapping);
    PIECE changed = differs(mapping);
    SQL update = { 0 };
    if (mapping->resource->history.table) {
        PIECE old = history_old_values(mapping);
        PIECE returned = history_returning(mapping);
        PIECE append = history_append(mapping, run, "u", HISTORY_UPDATE);
        /* The lock makes the old values those that the update replaces, whoever else writes. */
        buffer_printf(&update,
                      "old AS MATERIALIZED (SELECT * FROM %s, LATERAL (SELECT %s FROM %s t WHERE %s AND %s "
                      "FOR NO KEY UPDATE) o), "
                      "u AS (UPDATE %s t SET %s FROM old s WHERE %s RETURNING s.*, %s), h AS (%s)",
                      rows, old, mapping->table->only, key, changed, mapping->table->only,
                      buffer_string(&assignments), key, returned, append);
    } else {
        buffer_printf(&update, "u AS (UPDATE %s t SET %s FROM %s WHERE %s AND %s RETURNING s.n)",
                      mapping->table->only, buffer_string(&assignments), rows, key, changed);
    }
    /* One statement has one snapshot: a row that another writer adds meanwhile cannot pass for unchanged. */
    return string_format("WITH %s SELECT (SELECT count(*) FROM u) AS updated, " PLACES
                         " FILTER (WHERE found.differs IS NULL) AS absent, " PLACES
                         " FILTER (WHERE found.differs) AS vetoed FROM %s "
                         "WHERE (SELECT count(*) < cardinality($1) FROM u) AND s.n NOT IN (SELECT n FROM u)",
                         buffer_string(&update), left);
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

char *statement_insert(const struct mapping *mapping, int64_t run)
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
    PIECE insert = string_format("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
                                 mapping->table->sql, columns, buffer_string(&values), rows);
    if (!mapping->resource->history.table || !run)
        return TAKE(insert);
    PIECE returned = history_returning(mapping);
    PIECE append = history_append(mapping, run, "i", HISTORY_INSERT);
    return string_format("WITH i AS (%s RETURNING %s) %s", insert, returned, append);
}

char *statement_sample(const struct mapping *mapping)
{
    enum { MOST_PAIRS = 800 };
    SQL pairs = { 0 };
    for (size_t i = 0; i < mapping->column_count && i < MOST_PAIRS; i++) {
        PIECE value = updated_value(mapping, i);
        buffer_printf(&pairs, ", t.%s::text, %s::text", mapping->columns[i].column->sql, value);
    }
    PIECE rows = looked_up(mapping);
    PIECE key = statement_same_key(mapping);
    return string_format("SELECT s.n, found.differs IS NULL AS absent%s FROM %s LEFT JOIN %s t ON %s "
                         "WHERE coalesce(found.differs, %s) ORDER BY 1",
                         buffer_string(&pairs), rows, mapping->table->only, key,
                         mapping->resource->mode == MODE_UPDATE ? "false" : "true");
}

#define ROW_NUMBER(alias) "hashtextextended(" alias ".tableoid::text || " alias ".ctid::text, 0)"

/* Another row with the values that this one would have in the index. */
static char *holder_in(const struct mapping *mapping, const struct table_index *index)
{
    SQL columns = { 0 }, parts = { 0 }, equal = { 0 };
    for (size_t i = 0; i < mapping->table->column_count; i++) {
        const struct table_column *column = &mapping->table->columns[i];
        const struct mapped_column *mapped = mapping_find(mapping, column->name);
        PIECE value = mapped ? updated_value(mapping, (size_t)(mapped - mapping->columns))
                             : string_format("t.%s", column->sql);
        if (strings_has(&index->columns, column->name))
            buffer_list(&columns, ", ", "%s%s AS %s", value, column->collation, column->sql);
    }
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        if (!part->equality)
            return string_copy("NULL");
        buffer_list(&parts, ", ", "%s AS p%zu", part->sql, i);
        buffer_printf(&equal, " AND held.p%zu %s wanted.p%zu%s", i, part->equality, i, part->collation);
    }
    return string_format(
        "(SELECT held.number FROM (SELECT %s FROM (SELECT %s) new) wanted, "
        "(SELECT " ROW_NUMBER("h") " AS number, %s FROM %s h WHERE %s) held "
                                   "WHERE held.number IS DISTINCT FROM " ROW_NUMBER("t") "%s LIMIT 1)",
        buffer_string(&parts), buffer_string(&columns), buffer_string(&parts), mapping->table->only,
        index->predicate ? index->predicate : "true", buffer_string(&equal));
}

char *statement_holders(const struct mapping *mapping)
{
    SQL holders = { 0 };
    for (size_t i = 0; i < mapping->table->index_count; i++) {
        PIECE holder = holder_in(mapping, &mapping->table->indexes[i]);
        buffer_list(&holders, ", ", "%s", holder);
    }
    PIECE rows = staged(mapping, mapping->column_count);
    PIECE key = statement_same_key(mapping);
    return string_format(
        "SELECT s.n, " ROW_NUMBER("t") " AS stored, coalesce(%s) AS holder FROM %s LEFT JOIN %s t ON %s",
        buffer_string(&holders), rows, mapping->table->only, key);
}

char *statement_present(const struct mapping *mapping)
{
    PIECE rows = arrays_table(mapping->columns, mapping->key_count);
    PIECE key = statement_same_key(mapping);
    return string_format("SELECT s.n FROM %s JOIN %s t ON %s", rows, mapping->table->only, key);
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
        buffer_printf(&named, ", c%zu%s AS %s", i, mapping->columns[i].column->collation,
                      mapping->columns[i].column->sql);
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

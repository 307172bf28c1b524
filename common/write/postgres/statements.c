#include "common/write/postgres/statements.h"

#include "common/map/ownership.h"
#include "common/write/postgres/arrays.h"
#include "common/write/postgres/change.h"

static char *staged(const struct mapping *mapping)
{
    return arrays_table(mapping->stored, mapping->column_count);
}

static char *updated_value(const struct mapping *mapping, size_t i)
{
    PIECE stored = row_stored_value(&mapping->columns[i]);
    PIECE marked = mapping->columns[i].restores ? row_is_marked(mapping) : NULL;
    if (marked)
        return string_format("(CASE WHEN %s THEN s.c%zu ELSE %s END)", marked, i, stored);
    return mapping->columns[i].input->empty == EMPTY_IS_KEPT
               ? string_format("coalesce(s.c%zu, %s)", i, stored)
               : string_format("s.c%zu", i);
}

/* Stored forms are compared where = is missing (json) or lenient (citext, 1.0 and 1.00). */
static char *differs(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++) {
        if (!mapped_is_updated(mapping, &mapping->columns[i]))
            continue;
        PIECE stored = row_stored_value(&mapping->columns[i]);
        PIECE value = updated_value(mapping, i);
        buffer_list(&sql, " OR ",
                    type_equals_by_bytes(&mapping->stored[i]) ? "%s IS DISTINCT FROM %s"
                                                              : "record_image_ne(ROW(%s), ROW(%s))",
                    stored, value);
    }
    return string_format("(%s)", sql.length ? buffer_string(&sql) : "false");
}

/* Makes a dry run fail on each value that a column's type or domain would refuse. */
static char *every_cast(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++)
        if (type_is_judged_in_sql(&mapping->stored[i]) && mapping->columns[i].input->empty != EMPTY_IS_KEPT)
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
    PIECE rows = staged(mapping);
    PIECE key = row_has_key(mapping, AS_STORED);
    PIECE changed = differs(mapping);
    return string_format(
        "%s LEFT JOIN LATERAL (SELECT %s AS differs FROM %s t WHERE %s OFFSET 0) found ON true", rows,
        changed, mapping->table->only, key);
}

char *statement_compare(const struct mapping *mapping, bool is_dry_run)
{
    PIECE rows = looked_up(mapping);
    PIECE casts = is_dry_run ? every_cast(mapping) : string_copy("");
    return string_format(
        "SELECT count(*) FILTER (WHERE found.differs) AS updated, 0%s, NULL AS vetoed, " PLACES
        " FILTER (WHERE found.differs IS NULL) AS absent FROM %s",
        casts, rows);
}

char *statement_update(const struct mapping *mapping, int64_t run)
{
    SQL assignments = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++) {
        PIECE value = updated_value(mapping, i);
        if (mapped_is_updated(mapping, &mapping->columns[i]))
            buffer_list(&assignments, ", ", "%s = %s", mapping->columns[i].column->sql, value);
    }
    if (!assignments.length)
        return statement_compare(mapping, false);
    PIECE rows = staged(mapping);
    PIECE left = looked_up(mapping);
    PIECE key = row_has_key(mapping, AS_STORED);
    PIECE changed = differs(mapping);
    PIECE condition = string_format("%s AND %s", key, changed);
    /* One statement has one snapshot: a row that another writer adds meanwhile cannot pass for unchanged. */
    PIECE result = string_format(
        "SELECT (SELECT count(*) FROM changed) AS updated, " PLACES
        " FILTER (WHERE found.differs IS NULL) AS absent, " PLACES
        " FILTER (WHERE found.differs) AS vetoed FROM %s "
        "WHERE (SELECT count(*) < cardinality($1) FROM changed) AND s.n NOT IN (SELECT n FROM changed)",
        left);
    return change_statement(mapping, &(struct change){ CHANGE_UPDATE, run, .rows = rows,
                                                       .values = buffer_string(&assignments),
                                                       .condition = condition, .result = result });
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
        if (mapped->input->empty == EMPTY_IS_KEPT && mapped->column->default_sql)
            buffer_list(&values, ", ", "coalesce(s.c%zu, (%s)::%s)", i, mapped->column->default_sql,
                        mapped->column->bare_type);
        else
            buffer_list(&values, ", ", "s.c%zu", i);
    }
    PIECE columns = column_list(mapping);
    PIECE rows = staged(mapping);
    PIECE inserted = string_format("(%s) OVERRIDING SYSTEM VALUE SELECT %s", columns, buffer_string(&values));
    return change_statement(mapping,
                            &(struct change){ CHANGE_INSERT, run, .rows = rows, .values = inserted });
}

char *statement_sample(const struct mapping *mapping, size_t limit)
{
    enum { MOST_PAIRS = 800 };
    SQL pairs = { 0 };
    for (size_t i = 0; i < mapping->column_count && i < MOST_PAIRS; i++) {
        PIECE value = updated_value(mapping, i);
        buffer_printf(&pairs, ", t.%s::text, %s::text", mapping->columns[i].column->sql, value);
    }
    PIECE rows = looked_up(mapping);
    PIECE key = row_has_key(mapping, AS_STORED);
    return string_format("SELECT s.n, found.differs IS NULL AS absent%s FROM %s LEFT JOIN %s t ON %s "
                         "WHERE coalesce(found.differs, %s) ORDER BY 1 LIMIT %zu",
                         buffer_string(&pairs), rows, mapping->table->only, key,
                         mapping->resource->mode == MODE_UPDATE ? "false" : "true", limit);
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
    PIECE rows = staged(mapping);
    PIECE key = row_has_key(mapping, AS_STORED);
    return string_format(
        "SELECT s.n, " ROW_NUMBER("t") " AS stored, coalesce(%s) AS holder FROM %s LEFT JOIN %s t ON %s",
        buffer_string(&holders), rows, mapping->table->only, key);
}

char *statement_present(const struct mapping *mapping)
{
    PIECE rows = arrays_table(mapping->stored, mapping->key_count);
    PIECE key = row_has_key(mapping, AS_STORED);
    return string_format("SELECT s.n FROM %s JOIN %s t ON %s", rows, mapping->table->only, key);
}

static bool mapping_has_all(const struct mapping *mapping, const struct strings *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (!mapping_find(mapping, columns->items[i]))
            return false;
    return true;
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
    PIECE rows = staged(mapping);
    return string_format("SELECT * FROM (SELECT \"feedd.n\" AS n, CASE%s END AS broken "
                         "FROM (SELECT n AS \"feedd.n\"%s FROM %s) s) screened WHERE broken IS NOT NULL",
                         buffer_string(&cases), buffer_string(&named), rows);
}

char *statement_cast(const struct mapping *mapping, size_t column)
{
    PIECE rows = staged(mapping);
    return string_format("SELECT count(s.c%zu::%s) FROM %s", column,
                         mapping->columns[column].column->declared_type, rows);
}

#include "common/map/ownership.h"

#include "common/map/lookup.h"

#include <strings.h>
#include <sys/param.h>

/*
 * The rows of the looked-up table, with one natural key for each id. Otherwise the join would repeat a stored
 * row for each.
 */
static char *parents_of(const struct mapped_column *mapped)
{
    const struct lookup *lookup = mapped->lookup;
    if (!lookup->has_aliases)
        return string_copy(lookup->rows);
    if (!mapped->input->settings->value)
        return string_format("(SELECT DISTINCT ON (" LOOKUP_TAKE ") * FROM %s p)", lookup->rows);
    PIECE constant = type_literal(&mapped->input->type, mapped->input->settings->value);
    return string_format("(SELECT * FROM %s p WHERE " LOOKUP_BY " = %s)", lookup->rows, constant);
}

static char *joins(const struct mapping *mapping, size_t count)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < count; i++) {
        PIECE parents = mapping->columns[i].lookup ? parents_of(&mapping->columns[i]) : NULL;
        if (parents)
            buffer_printf(&sql, " LEFT JOIN %s p%zu ON p%zu." LOOKUP_TAKE " = t.%s", parents, i, i,
                          mapping->columns[i].column->sql);
    }
    return string_copy(buffer_string(&sql));
}

char *rows_named(const struct mapping *mapping, size_t count)
{
    PIECE parents = joins(mapping, count);
    return string_format("%s t%s", mapping->table->only, parents);
}

char *row_stored_value(const struct mapped_column *mapped)
{
    return string_format("t.%s::%s", mapped->column->sql, mapped->column->bare_type);
}

char *row_value(const struct mapping *mapping, const struct mapped_column *mapped)
{
    return mapped->lookup ? string_format("p%td." LOOKUP_BY, mapped - mapping->columns)
                          : row_stored_value(mapped);
}

/* Each pattern of NULLs in a key is a branch of the SQL, so their number must stay small. */
enum { MOST_NULLABLE_PARTS = 5 };

/* Compares one part of the key. */
static char *key_part_equality(const struct mapping *mapping, size_t i, enum value_form form, bool as_arrays)
{
    const struct mapped_column *mapped = &mapping->columns[i];
    const struct index_part *part = (form == AS_FED ? mapping->fed : mapping->stored)[i].key;
    PIECE value = form == AS_FED ? row_value(mapping, mapped) : row_stored_value(mapped);
    PIECE given = string_format("s.c%zu", i);
    return as_arrays ? string_format("ARRAY[%s] = ARRAY[%s%s]", value, given, part->collation)
                     : sql_equal(value, part, given);
}

/* The key's parts are equal, except that those which may be NULL and have their bit in `nulls` are NULL on
 * both sides. */
static char *key_equality_with(const struct mapping *mapping, enum value_form form, unsigned nulls)
{
    SQL sql = { 0 };
    for (size_t i = 0, nullable = 0; i < mapping->key_count; i++) {
        bool may_be_null = mapping->columns[i].input->empty == EMPTY_IS_NULL;
        PIECE equal = key_part_equality(mapping, i, form, false);
        PIECE both_null =
            string_format("t.%s IS NULL AND s.c%zu IS NULL", mapping->columns[i].column->sql, i);
        if (may_be_null && nullable >= MOST_NULLABLE_PARTS)
            buffer_list(&sql, " AND ", "(%s OR %s)", equal, both_null);
        else
            buffer_list(&sql, " AND ", "%s", may_be_null && nulls >> nullable++ & 1 ? both_null : equal);
    }
    return string_copy(buffer_string(&sql));
}

/*
 * An index cannot find "equal, or both NULL" without reading all of its NULLs, so each pattern of NULLs is
 * asked for apart. Arrays take NULL for equal to NULL, so the same is said with those too, which lets the
 * planner hash instead.
 */
char *row_has_key(const struct mapping *mapping, enum value_form form)
{
    SQL patterns = { 0 }, hashable = { 0 };
    size_t nullable = 0;
    for (size_t i = 0; i < mapping->key_count; i++) {
        PIECE equal = key_part_equality(mapping, i, form, true);
        if (mapping->columns[i].input->empty == EMPTY_IS_NULL && ++nullable)
            buffer_printf(&hashable, " AND %s", equal);
    }
    for (unsigned nulls = 0; nulls < 1U << MIN(nullable, MOST_NULLABLE_PARTS); nulls++) {
        PIECE pattern = key_equality_with(mapping, form, nulls);
        buffer_list(&patterns, " OR ", "%s", pattern);
    }
    return string_format("(%s)%s", buffer_string(&patterns), buffer_string(&hashable));
}

char *row_is_nameable(const struct mapping *mapping, const struct mapped_column *mapped)
{
    PIECE value = row_value(mapping, mapped);
    return mapped->input->empty == EMPTY_IS_REJECTED && mapped->key
               ? string_format("%s IS NOT NULL", value)
               : string_format("(%s IS NOT NULL OR t.%s IS NULL)", value, mapped->column->sql);
}

static bool is_owning_constant(const struct mapping *mapping, const struct mapped_column *mapped)
{
    return column_owns(mapped->input->settings, &mapping->resource->missing);
}

/* Whether the column has a value that the settings give; among rows_named. */
static char *row_has_value(const struct mapping *mapping, const struct mapped_column *mapped,
                           const char *text)
{
    PIECE value = row_value(mapping, mapped);
    PIECE constant = type_literal(&mapped->input->type, text);
    if (!constant)
        return string_copy("false");
    if (strncmp(constant, "NULL::", strlen("NULL::")) == 0)
        return string_format("t.%s IS NULL", mapped->column->sql);
    if (mapped->key)
        return sql_equal(value, mapped->input->type.key, constant);
    return string_format(type_equals_by_bytes(&mapped->input->type) ? "%s = %s" : "%s::text = %s::text",
                         value, constant);
}

char *row_has_any(const struct mapping *mapping, const struct mapped_column *mapped,
                  const struct strings *pairs)
{
    SQL any = { 0 };
    for (size_t i = 0; pairs && i < pairs->count; i += 2) {
        PIECE test = strcmp(pairs->items[i], mapped->column->name) == 0
                         ? row_has_value(mapping, mapped, pairs->items[i + 1])
                         : NULL;
        if (test)
            buffer_list(&any, " OR ", "%s", test);
    }
    return any.length ? string_format("(%s)", buffer_string(&any)) : NULL;
}

static void require_constant(struct buffer *sql, const struct mapping *mapping,
                             const struct mapped_column *mapped, const struct strings *former)
{
    PIECE has_current = row_has_value(mapping, mapped, mapped->input->settings->value);
    PIECE has_former = row_has_any(mapping, mapped, former);
    buffer_list(sql, " AND ", "(%s%s%s)", has_current, has_former ? " OR " : "", has_former ?: "");
}

static char *conjunction(struct buffer *sql)
{
    return string_format("(%s)", sql->length ? buffer_string(sql) : "true");
}

char *row_is_in_reach(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (const struct mapped_column *mapped = mapping->columns;
         mapped < mapping->columns + mapping->key_count; mapped++) {
        PIECE nameable = row_is_nameable(mapping, mapped);
        if (mapped->input->settings->value && mapped->input->settings->owns != OWNS_FALSE)
            require_constant(&sql, mapping, mapped, NULL);
        else if (mapped->lookup)
            buffer_list(&sql, " AND ", "%s", nameable);
    }
    return conjunction(&sql);
}

/*
 * With `match`, the feed owns rows whose parents fit it. A row whose references are all NULL has no such
 * parent, so it is owned only if a constant or `scope` says so.
 */
static void require_match(struct buffer *sql, const struct mapping *mapping)
{
    SQL any = { 0 };
    bool says_whose = mapping->resource->missing.scope;
    EACH_MAPPED (mapped, mapping) {
        says_whose |= is_owning_constant(mapping, mapped);
        if (!mapped->input->settings->lookup.match.count)
            continue;
        PIECE nameable = row_is_nameable(mapping, mapped);
        buffer_list(sql, " AND ", "%s", nameable);
        buffer_list(&any, " OR ", "t.%s IS NOT NULL", mapped->column->sql);
    }
    if (any.length && !says_whose)
        buffer_list(sql, " AND ", "(%s)", buffer_string(&any));
}

char *row_is_removable(const struct mapping *mapping, const struct strings *former)
{
    const struct missing_settings *missing = &mapping->resource->missing;
    PIECE in_reach = row_is_in_reach(mapping);
    PIECE marked = missing->column ? row_is_marked(mapping) : NULL;
    SQL sql = { 0 };
    buffer_printf(&sql, "%s", in_reach);
    EACH_MAPPED (mapped, mapping) {
        if (!mapped->key && is_owning_constant(mapping, mapped))
            require_constant(&sql, mapping, mapped, former);
        /* A feed cannot have a NULL key here, so a row with one is never missing from it. */
        else if (mapped->key && !mapping->key_index->nulls_equal)
            buffer_printf(&sql, " AND t.%s IS NOT NULL", mapped->column->sql);
    }
    require_match(&sql, mapping);
    if (marked)
        buffer_printf(&sql, " AND NOT %s", marked);
    if (missing->scope)
        buffer_printf(&sql, " AND (%s\n)", missing->scope);
    return conjunction(&sql);
}

char *row_alone_is_removable(const struct mapping *mapping, const struct strings *former)
{
    PIECE parents = joins(mapping, mapping->column_count);
    PIECE removable = row_is_removable(mapping, former);
    return *parents ? string_format("EXISTS (SELECT FROM (SELECT) one%s WHERE %s)", parents, removable)
                    : TAKE(removable);
}

static const struct mapped_column *marking_column(const struct mapping *mapping)
{
    return mapping_find(mapping, mapping->resource->missing.column);
}

static bool marks_with_time(const struct mapping *mapping)
{
    const char *value = mapping->resource->missing.value;
    return column_is_time(marking_column(mapping)->column) &&
           (strcasecmp(value, "now") == 0 || strcasecmp(value, "now()") == 0);
}

char *row_mark(const struct mapping *mapping)
{
    return marks_with_time(mapping)
               ? string_copy("now()")
               : type_literal(marking_column(mapping)->stored, mapping->resource->missing.value);
}

char *row_is_marked(const struct mapping *mapping)
{
    PIECE mark = row_mark(mapping);
    const char *column = marking_column(mapping)->column->sql;
    if (!marks_with_time(mapping))
        return string_format("(t.%s IS NOT DISTINCT FROM %s)", column, mark ? mark : "NULL");
    const char *restore = mapping->resource->missing.restore;
    PIECE unmarked = restore ? type_literal(marking_column(mapping)->stored, restore) : NULL;
    return string_format("(t.%s IS NOT NULL AND t.%s IS DISTINCT FROM %s)", column, column,
                         unmarked ? unmarked : "NULL");
}

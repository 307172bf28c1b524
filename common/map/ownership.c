#include "common/map/ownership.h"

#include "common/map/lookup.h"

#include <strings.h>

/* One natural key stands for all that give the same id, or a stored row would be counted once for each. */
static char *parents_of(const struct mapped_column *mapped)
{
    const struct lookup *lookup = mapped->lookup;
    if (!lookup->has_aliases)
        return string_copy(lookup->rows);
    if (!mapped->settings->value)
        return string_format("(SELECT DISTINCT ON (" LOOKUP_TAKE ") * FROM %s p)", lookup->rows);
    PIECE constant = mapped_literal(mapped, mapped->settings->value);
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

char *row_value(const struct mapping *mapping, const struct mapped_column *mapped)
{
    return mapped->lookup ? string_format("p%td." LOOKUP_BY, mapped - mapping->columns)
                          : string_format("t.%s::%s", mapped->column->sql, mapped->column->bare_type);
}

char *row_is_nameable(const struct mapping *mapping, const struct mapped_column *mapped)
{
    PIECE value = row_value(mapping, mapped);
    return mapped->empty == EMPTY_IS_REJECTED && mapped->key
               ? string_format("%s IS NOT NULL", value)
               : string_format("(%s IS NOT NULL OR t.%s IS NULL)", value, mapped->column->sql);
}

static bool is_marking(const struct mapping *mapping, const struct mapped_column *mapped)
{
    const char *column = mapping->resource->missing.column;
    return column && strcmp(column, mapped->column->name) == 0;
}

static bool is_owning_constant(const struct mapping *mapping, const struct mapped_column *mapped)
{
    return column_owns(mapped->settings, &mapping->resource->missing);
}

char *row_has_value(const struct mapping *mapping, const struct mapped_column *mapped, const char *text)
{
    PIECE value = row_value(mapping, mapped);
    PIECE constant = mapped_literal(mapped, text);
    if (!constant)
        return string_copy("false");
    if (strncmp(constant, "NULL::", strlen("NULL::")) == 0)
        return string_format("t.%s IS NULL", mapped->column->sql);
    if (mapped->key)
        return string_format("%s %s %s%s", value, mapped->key->equality ? mapped->key->equality : "=",
                             constant, mapped->key->collation);
    return string_format(mapped_equals_by_bytes(mapped) ? "%s = %s" : "%s::text = %s::text", value, constant);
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
    PIECE has_current = row_has_value(mapping, mapped, mapped->settings->value);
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
    for (struct mapped_column *mapped = mapping->columns; mapped < mapping->columns + mapping->key_count;
         mapped++) {
        PIECE nameable = row_is_nameable(mapping, mapped);
        if (mapped->settings->value && mapped->settings->owns != OWNS_FALSE)
            require_constant(&sql, mapping, mapped, NULL);
        else if (mapped->lookup)
            buffer_list(&sql, " AND ", "%s", nameable);
    }
    return conjunction(&sql);
}

/* A row without a parent is no shop's, unless something else says whose it is. */
static void require_match(struct buffer *sql, const struct mapping *mapping)
{
    SQL any = { 0 };
    bool says_whose = mapping->resource->missing.scope;
    EACH_MAPPED (mapped, mapping) {
        says_whose |= is_owning_constant(mapping, mapped);
        if (!mapped->settings->lookup.match.count)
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
        /* No feed could list such a row. */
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

static struct mapped_column *marking_column(const struct mapping *mapping)
{
    struct mapped_column *mapped = mapping->stored->columns;
    while (!is_marking(mapping, mapped))
        mapped++;
    return mapped;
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
               : mapped_literal(marking_column(mapping), mapping->resource->missing.value);
}

char *row_is_marked(const struct mapping *mapping)
{
    PIECE mark = row_mark(mapping);
    const char *column = marking_column(mapping)->column->sql;
    if (!marks_with_time(mapping))
        return string_format("(t.%s IS NOT DISTINCT FROM %s)", column, mark ? mark : "NULL");
    const char *restore = mapping->resource->missing.restore;
    PIECE unmarked = restore ? mapped_literal(marking_column(mapping), restore) : NULL;
    return string_format("(t.%s IS NOT NULL AND t.%s IS DISTINCT FROM %s)", column, column,
                         unmarked ? unmarked : "NULL");
}

#include "common/write/postgres/history.h"

#include "common/map/ownership.h"

static void add_values(struct buffer *sql, const struct mapping *mapping, const char *label)
{
    const struct strings *names = &mapping->resource->history.columns;
    for (size_t i = 0; i < names->count; i++) {
        PIECE name = db_identifier("", names->items[i]);
        buffer_list(sql, ", ", "t.%s AS %s%zu", name, label, i);
    }
}

char *history_returning(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++)
        buffer_list(&sql, ", ", "t.%s AS key%zu", mapping->columns[i].column->sql, i);
    add_values(&sql, mapping, "value");
    return string_copy(buffer_string(&sql));
}

char *history_old_values(const struct mapping *mapping)
{
    SQL sql = { 0 };
    PIECE marked = mapping->resource->missing.column ? row_is_marked(mapping) : NULL;
    buffer_printf(&sql, "%s AS was_marked", marked ? marked : "false");
    add_values(&sql, mapping, "old");
    return string_copy(buffer_string(&sql));
}

static bool restores(const struct mapping *mapping)
{
    const char *column = mapping->resource->missing.column;
    return column && mapping_find(mapping, column)->settings->value;
}

char *history_append(const struct mapping *mapping, int64_t run, const char *source,
                     enum history_change change)
{
    static const char *const kinds[] = { "'insert'", "'update'", "'delete'", "'mark'" };
    const struct strings *names = &mapping->resource->history.columns;
    bool may_restore = change == HISTORY_UPDATE && restores(mapping);
    SQL columns = { 0 }, values = { 0 }, differs = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        buffer_printf(&columns, ", %s", mapping->columns[i].column->sql);
        buffer_printf(&values, ", key%zu", i);
    }
    buffer_printf(&differs, "%s", change != HISTORY_UPDATE ? "true" : may_restore ? "was_marked" : "false");
    for (size_t i = 0; i < names->count; i++) {
        PIECE old = db_identifier("old_", names->items[i]);
        PIECE new = db_identifier("new_", names->items[i]);
        buffer_printf(&columns, ", %s", change == HISTORY_DELETE ? old : new);
        buffer_printf(&values, ", value%zu", i);
        if (change == HISTORY_INSERT || change == HISTORY_DELETE)
            continue;
        buffer_printf(&columns, ", %s", old);
        buffer_printf(&values, ", old%zu", i);
        buffer_printf(&differs, " OR record_image_ne(ROW(old%zu), ROW(value%zu))", i, i);
    }
    return string_format(
        "INSERT INTO %s (run, changed_at, change%s) SELECT %lld, now(), %s%s FROM %s WHERE %s",
        mapping->resource->history.table, buffer_string(&columns), (long long)run,
        may_restore ? "CASE WHEN was_marked THEN 'restore' ELSE 'update' END" : kinds[change],
        buffer_string(&values), source, buffer_string(&differs));
}

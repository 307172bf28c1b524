#include "common/write/postgres/change.h"

#include "common/map/ownership.h"

static void add_values(struct buffer *sql, const struct mapping *mapping, const char *label)
{
    const struct strings *names = &mapping->resource->history.columns;
    for (size_t i = 0; i < names->count; i++) {
        PIECE name = db_identifier("", names->items[i]);
        buffer_list(sql, ", ", "t.%s AS %s%zu", name, label, i);
    }
}

/* The select list of the key and the watched values of `t`. */
static char *new_values(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++)
        buffer_list(&sql, ", ", "t.%s AS key%zu", mapping->columns[i].column->sql, i);
    add_values(&sql, mapping, "value");
    return string_copy(buffer_string(&sql));
}

/* The select list of what is needed of `t` before an update. */
static char *old_values(const struct mapping *mapping)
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
    return column && mapping_find(mapping, column)->input->settings->value;
}

/* The INSERT from `source`, which has new_values and, for an update or a mark, old_values. */
static char *history_append(const struct mapping *mapping, int64_t run, const char *source,
                            enum change_kind change)
{
    static const char *const kinds[] = { "'insert'", "'update'", "'delete'", "'mark'" };
    const struct strings *names = &mapping->resource->history.columns;
    bool may_restore = change == CHANGE_UPDATE && restores(mapping);
    SQL columns = { 0 }, values = { 0 }, differs = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        buffer_printf(&columns, ", %s", mapping->columns[i].column->sql);
        buffer_printf(&values, ", key%zu", i);
    }
    buffer_printf(&differs, "%s", change != CHANGE_UPDATE ? "true" : may_restore ? "was_marked" : "false");
    for (size_t i = 0; i < names->count; i++) {
        PIECE old = db_identifier("old_", names->items[i]);
        PIECE new = db_identifier("new_", names->items[i]);
        buffer_printf(&columns, ", %s", change == CHANGE_DELETE ? old : new);
        buffer_printf(&values, ", value%zu", i);
        if (change == CHANGE_INSERT || change == CHANGE_DELETE)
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

bool changes_are_captured(const struct mapping *mapping)
{
    return mapping->resource->history.table;
}

static char *plain_statement(const struct mapping *mapping, const struct change *change)
{
    const struct table *table = mapping->table;
    if (change->kind == CHANGE_INSERT)
        return string_format("INSERT INTO %s AS t %s FROM %s", table->sql, change->values, change->rows);
    if (change->kind == CHANGE_DELETE)
        return string_format("DELETE FROM %s t USING %s WHERE %s", table->only, change->rows,
                             change->condition);
    return string_format("UPDATE %s t SET %s FROM %s WHERE %s", table->only, change->values, change->rows,
                         change->condition);
}

static char *capturing_statement(const struct mapping *mapping, struct change change)
{
    bool replaces = change.kind == CHANGE_UPDATE || change.kind == CHANGE_MARK;
    PIECE old = old_values(mapping);
    PIECE same_key = row_has_key(mapping, AS_STORED);
    SQL sql = { 0 };
    buffer_printf(&sql, "WITH ");
    if (replaces) {
        /* The lock makes the old values those that the update replaces, whoever else writes. */
        buffer_printf(&sql,
                      "old AS MATERIALIZED (SELECT * FROM %s, LATERAL (SELECT %s FROM %s t WHERE %s FOR NO "
                      "KEY UPDATE) o), ",
                      change.rows, old, mapping->table->only, change.condition);
        change.rows = "old s";
        change.condition = same_key;
    }
    PIECE statement = plain_statement(mapping, &change);
    PIECE new = new_values(mapping);
    PIECE append = history_append(mapping, change.run, "changed", change.kind);
    buffer_printf(&sql, "changed AS (%s RETURNING %s%s)", statement, replaces ? "s.*, " : "", new);
    return change.result ? string_format("%s, history AS (%s) %s", buffer_string(&sql), append, change.result)
                         : string_format("%s %s", buffer_string(&sql), append);
}

char *change_statement(const struct mapping *mapping, const struct change *change)
{
    if (changes_are_captured(mapping) && !change->is_dry_run)
        return capturing_statement(mapping, *change);
    PIECE statement = plain_statement(mapping, change);
    return change->result ? string_format("WITH changed AS (%s RETURNING s.n) %s", statement, change->result)
                          : TAKE(statement);
}

char *change_trial(const struct mapping *mapping)
{
    PIECE new = new_values(mapping);
    PIECE old = old_values(mapping);
    PIECE rows = string_format("(SELECT %s, %s FROM %s t) s", new, old, mapping->table->only);
    PIECE append = history_append(mapping, 0, rows, CHANGE_UPDATE);
    return string_format("EXPLAIN %s", append);
}

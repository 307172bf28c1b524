#include "common/writer/history.h"

#include "common/mapping/ownership.h"

static const struct table_column *watched(const struct mapping *mapping, size_t i)
{
    return table_find_column(mapping->table, mapping->resource->history.columns.items[i],
                             &(struct error){ 0 });
}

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

static bool name_columns(struct mapping *mapping, struct error *err)
{
    struct strings *configured = &mapping->resource->history.columns;
    CLEANUP(strings_free) struct strings names = { 0 };
    for (size_t i = 0; i < configured->count; i++) {
        const struct table_column *column = table_find_column(mapping->table, configured->items[i], err);
        if (!column)
            return false;
        strings_intern(&names, column->name);
    }
    for (size_t i = mapping->key_count; i < mapping->column_count && !configured->count; i++)
        strings_add(&names, mapping->columns[i].column->name);
    struct strings spelt = names;
    names = *configured;
    *configured = spelt;
    return true;
}

/* A name without a schema goes beside its table, since a role named feedd has feedd first in its path. */
static char *name_to_create(struct db *db, const struct mapping *mapping, struct error *err)
{
    DB_RESULT name =
        db_query(db, err,
                 "SELECT schema, quote_ident(part[cardinality(part)]) AS name, "
                 "has_schema_privilege(schema::oid, 'CREATE') AS allowed "
                 "FROM parse_ident($1) AS part, pg_class, LATERAL (SELECT CASE cardinality(part) WHEN 1 "
                 "THEN relnamespace::regnamespace ELSE quote_ident(part[1])::regnamespace END AS schema) s "
                 "WHERE oid = $2::regclass",
                 DB_TEXT(mapping->resource->history.table), DB_TEXT(mapping->table->sql));
    if (name && db_bool(name, 0, "allowed"))
        return string_format("%s.%s", db_string(name, 0, "schema"), db_string(name, 0, "name"));
    if (name)
        error_set(err, ERROR_CONFIG,
                  "there is no table %s; create it, or GRANT CREATE ON SCHEMA %s to this role",
                  mapping->resource->history.table, db_string(name, 0, "schema"));
    return NULL;
}

/* The lock lets only one of several instances create it. */
static bool create(struct db *db, const struct mapping *mapping, const char *name, struct error *err)
{
    const struct history_settings *history = &mapping->resource->history;
    SQL key = { 0 }, columns = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        const struct table_column *column = mapping->stored->columns[i].column;
        buffer_printf(&key, "%s %s, ", column->sql, column->exact_type);
    }
    for (size_t i = 0; i < history->columns.count; i++) {
        PIECE old = db_identifier("old_", history->columns.items[i]);
        PIECE new = db_identifier("new_", history->columns.items[i]);
        buffer_printf(&columns, ", %s %s, %s %s", old, watched(mapping, i)->exact_type, new,
                      watched(mapping, i)->exact_type);
    }
    return db_done(
        db_script(db, err,
                  "SELECT pg_advisory_xact_lock(hashtextextended('feedd history', 0)); "
                  "CREATE TABLE IF NOT EXISTS %s (%srun bigint NOT NULL, changed_at timestamptz NOT NULL, "
                  "change text NOT NULL%s)",
                  name, buffer_string(&key), buffer_string(&columns)));
}

static struct table *find_history(struct db *db, const struct mapping *mapping, struct error *err)
{
    const char *name = mapping->resource->history.table, *own = mapping->table->sql;
    struct table *table = table_describe(db, name, err);
    PIECE beside = string_format("%.*s.%s", (int)strcspn(own, "."), own, name);
    return table || err->kind != ERROR_CONFIG ? table : table_describe(db, beside, err);
}

static bool prepare(struct db *db, struct mapping *mapping, bool may_create, struct error *err)
{
    if (!name_columns(mapping, err))
        return false;
    CLEANUP(table_freep) struct table *table = find_history(db, mapping, err);
    PIECE name = !table && err->kind == ERROR_CONFIG ? name_to_create(db, mapping, err) : NULL;
    if (name && !may_create)
        return true;
    if (name && create(db, mapping, name, err))
        table = find_history(db, mapping, err);
    if (!table)
        return false;
    free(mapping->resource->history.table);
    mapping->resource->history.table = string_copy(table->sql);
    PIECE values = history_returning(mapping);
    PIECE old = history_old_values(mapping);
    PIECE rows = string_format("(SELECT %s, %s FROM %s t) s", values, old, mapping->table->only);
    PIECE append = history_append(mapping, 0, rows, HISTORY_UPDATE);
    return db_done(db_script(db, err, "EXPLAIN %s", append));
}

bool history_prepare(struct db *db, struct mapping *mapping, bool may_create, struct error *err)
{
    if (!mapping->resource->history.table || prepare(db, mapping, may_create, err))
        return true;
    if (err->kind == ERROR_FAILED || err->kind == ERROR_ROW)
        error_set(err, ERROR_CONFIG, "%s; docs/catalogues.md gives the table's columns and privileges",
                  err->message);
    return fail_at(err, "history");
}

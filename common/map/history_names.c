#include "common/map/history_names.h"

static bool name_columns(struct resource *resource, const struct table *own, struct error *err)
{
    struct strings *configured = &resource->history.columns;
    CLEANUP(strings_free) struct strings names = { 0 };
    for (size_t i = 0; i < configured->count; i++) {
        const struct table_column *column = table_find_column(own, configured->items[i], err);
        if (!column)
            return false;
        strings_intern(&names, column->name);
    }
    for (size_t i = 0; i < resource->columns.count && !configured->count; i++)
        if (!strings_has(&resource->key, resource->columns.items[i].column))
            strings_add(&names, resource->columns.items[i].column);
    struct strings spelt = names;
    names = *configured;
    *configured = spelt;
    return true;
}

/* A name without a schema goes beside its table, since a role named feedd has feedd first in its path. */
static char *name_to_create(struct db *db, const struct resource *resource, const struct table *own,
                            struct error *err)
{
    DB_RESULT name =
        db_query(db, err,
                 "SELECT schema, quote_ident(part[cardinality(part)]) AS name, "
                 "has_schema_privilege(schema::oid, 'CREATE') AS allowed "
                 "FROM parse_ident($1) AS part, pg_class, LATERAL (SELECT CASE cardinality(part) WHEN 1 "
                 "THEN relnamespace::regnamespace ELSE quote_ident(part[1])::regnamespace END AS schema) s "
                 "WHERE oid = $2::regclass",
                 DB_TEXT(resource->history.table), DB_TEXT(own->sql));
    if (name && db_bool(name, 0, "allowed"))
        return string_format("%s.%s", db_string(name, 0, "schema"), db_string(name, 0, "name"));
    if (name)
        error_set(err, ERROR_CONFIG,
                  "there is no table %s; create it, or GRANT CREATE ON SCHEMA %s to this role",
                  resource->history.table, db_string(name, 0, "schema"));
    return NULL;
}

static struct table *find_history(struct db *db, const struct resource *resource, const struct table *own,
                                  struct error *err)
{
    const char *name = resource->history.table;
    struct table *table = table_describe(db, name, err);
    PIECE beside = string_format("%s.%s", own->schema, name);
    return table || err->kind != ERROR_CONFIG ? table : table_describe(db, beside, err);
}

bool history_finish_settings(struct db *db, struct resource *resource, const struct table *table,
                             struct error *err)
{
    if (!resource->history.table)
        return true;
    if (!name_columns(resource, table, err))
        return history_fail(err);
    CLEANUP(table_freep) struct table *found = find_history(db, resource, table, err);
    char *name = found                       ? string_copy(found->sql)
                 : err->kind == ERROR_CONFIG ? name_to_create(db, resource, table, err)
                                             : NULL;
    if (!name)
        return history_fail(err);
    free(resource->history.table);
    resource->history.table = name;
    return true;
}

bool history_fail(struct error *err)
{
    if (err->kind == ERROR_FAILED || err->kind == ERROR_ROW)
        error_set(err, ERROR_CONFIG, "%s; docs/catalogues.md gives the table's columns and privileges",
                  err->message);
    return fail_at(err, "history");
}

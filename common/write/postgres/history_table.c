/* Finds, creates and extends the history table. */
#include "common/write/postgres/history.h"

static const struct table_column *watched(const struct mapping *mapping, size_t i)
{
    return table_find_column(mapping->table, mapping->resource->history.columns.items[i],
                             &(struct error){ 0 });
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

/* A column of the history table that depends on the resource, and the one whose values it takes. */
struct needed {
    char *name;
    const struct table_column *source;
    bool is_present;
};

struct needs {
    struct needed *items; /* those of the key come first */
    size_t count;
};

static void needs_free(struct needs *needs)
{
    for (size_t i = 0; i < needs->count; i++)
        free(needs->items[i].name);
    free(needs->items);
}

static void need(struct needs *needs, const char *prefix, const struct table_column *source)
{
    *APPEND(needs->items, needs->count) =
        (struct needed){ string_format("%s%s", prefix, source->name), .source = source };
}

static struct needs needs_of(const struct mapping *mapping)
{
    struct needs needs = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++)
        need(&needs, "", mapping->stored->columns[i].column);
    for (size_t i = 0; i < mapping->resource->history.columns.count; i++) {
        need(&needs, "old_", watched(mapping, i));
        need(&needs, "new_", watched(mapping, i));
    }
    return needs;
}

/* Several instances may come to create or extend the table at once. */
#define ONE_AT_A_TIME "SELECT pg_advisory_xact_lock(hashtextextended('feedd history', 0)); "

static bool create(struct db *db, const struct mapping *mapping, const struct needs *needs, const char *name,
                   struct error *err)
{
    SQL key = { 0 }, pairs = { 0 };
    for (size_t i = 0; i < needs->count; i++) {
        PIECE column = db_identifier("", needs->items[i].name);
        buffer_list(i < mapping->key_count ? &key : &pairs, ", ", "%s %s", column,
                    needs->items[i].source->exact_type);
    }
    return db_done(db_script(db, err,
                             ONE_AT_A_TIME "CREATE TABLE IF NOT EXISTS %s (%s, run bigint NOT NULL, "
                                           "changed_at timestamptz NOT NULL, change text NOT NULL%s%s)",
                             name, buffer_string(&key), pairs.length ? ", " : "", buffer_string(&pairs)));
}

static struct table *find_history(struct db *db, const struct mapping *mapping, struct error *err)
{
    const char *name = mapping->resource->history.table;
    struct table *table = table_describe(db, name, err);
    PIECE beside = string_format("%s.%s", mapping->table->schema, name);
    return table || err->kind != ERROR_CONFIG ? table : table_describe(db, beside, err);
}

/* Notes which columns are present, and lists the others for ALTER TABLE. The server shortens long names. */
static bool find_additions(struct db *db, const struct table *table, struct needs *needs,
                           struct buffer *additions, struct error *err)
{
    CLEANUP(strings_free) struct strings names = { 0 };
    for (size_t i = 0; i < needs->count; i++)
        strings_add(&names, needs->items[i].name);
    PIECE array = db_text_array(&names);
    DB_RESULT found = db_query(
        db, err,
        "SELECT quote_ident(needed) AS sql, pg_has_role(relowner, 'USAGE') AS is_owner, "
        "  EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = needed::name) AS is_present "
        "FROM pg_class c, unnest($2::text[]) WITH ORDINALITY AS n (needed, place) "
        "WHERE oid = $1::regclass ORDER BY place",
        DB_TEXT(table->sql), DB_TEXT(array));
    for (size_t i = 0; found && i < needs->count; i++) {
        needs->items[i].is_present = db_bool(found, (int)i, "is_present");
        if (!needs->items[i].is_present)
            buffer_list(additions, ", ", "ADD IF NOT EXISTS %s %s", db_string(found, (int)i, "sql"),
                        needs->items[i].source->exact_type);
    }
    if (additions->length && !db_bool(found, 0, "is_owner"))
        return fail(err, ERROR_CONFIG,
                    "table %s lacks columns that only its owner can add: ALTER TABLE %s %s", table->sql,
                    table->sql, buffer_string(additions));
    return found != NULL;
}

/* How many decimals a column keeps; negative unless its type fixes that. */
static int decimals_of(const struct table_column *column)
{
    const char *comma = strchr(column->exact_type, ',');
    if (column->type_oid == OID_NUMERIC && comma)
        return (int)strtol(comma + 1, NULL, 10);
    const char *type = column->bare_type;
    return strcmp(type, "smallint") == 0 || strcmp(type, "integer") == 0 || strcmp(type, "bigint") == 0 ? 0
                                                                                                        : -1;
}

/* Another resource may have given a column its type, and PostgreSQL rounds to that in silence. */
static bool check_decimals(const struct table *table, const struct needs *needs, struct error *err)
{
    for (const struct needed *needed = needs->items; needed < needs->items + needs->count; needed++) {
        const struct table_column *column =
            needed->is_present ? table_find_column(table, needed->name, &(struct error){ 0 }) : NULL;
        int kept = column ? decimals_of(column) : -1, given = decimals_of(needed->source);
        if (kept >= 0 && (given > kept || (given < 0 && kept == 0)))
            return fail(err, ERROR_CONFIG,
                        "column %s of table %s is %s, and cannot keep all values of type %s; give it a type "
                        "that does",
                        column->sql, table->sql, column->exact_type, needed->source->exact_type);
    }
    return true;
}

/* Tests the columns that are there, so that no column is added to a table that is not a history table. */
static bool try_present(struct db *db, const struct mapping *mapping, const struct needs *needs,
                        struct error *err)
{
    SQL columns = { 0 }, values = { 0 };
    for (const struct needed *needed = needs->items; needed < needs->items + needs->count; needed++) {
        if (!needed->is_present)
            continue;
        PIECE column = db_identifier("", needed->name);
        buffer_printf(&columns, ", %s", column);
        buffer_printf(&values, ", %s", needed->source->sql);
    }
    return db_done(db_script(
        db, err, "EXPLAIN INSERT INTO %s (run, changed_at, change%s) SELECT 0, now(), 'update'%s FROM %s",
        mapping->resource->history.table, buffer_string(&columns), buffer_string(&values),
        mapping->table->only));
}

static bool try_appending(struct db *db, const struct mapping *mapping, struct error *err)
{
    PIECE values = history_returning(mapping);
    PIECE old = history_old_values(mapping);
    PIECE rows = string_format("(SELECT %s, %s FROM %s t) s", values, old, mapping->table->only);
    PIECE append = history_append(mapping, 0, rows, HISTORY_UPDATE);
    return db_done(db_script(db, err, "EXPLAIN %s", append));
}

/* Whichever resource runs first gives an absent column its type, so all must want the same one. */
static bool plan_columns(struct history_plan *plan, const char *table, const struct needs *needs,
                         struct error *err)
{
    for (const struct needed *needed = needs->items; needed < needs->items + needs->count; needed++) {
        if (needed->is_present)
            continue;
        PIECE column = string_format("column %s of table %s", needed->name, table);
        size_t at = 0;
        while (at < plan->columns.count && strcmp(plan->columns.items[at], column) != 0)
            at++;
        if (at == plan->columns.count) {
            strings_add(&plan->columns, column);
            strings_add(&plan->types, needed->source->exact_type);
        } else if (strcmp(plan->types.items[at], needed->source->exact_type) != 0) {
            return fail(
                err, ERROR_CONFIG,
                "%s would be %s for this resource and %s for another; give each its own history table, or "
                "create the column with a type that holds both",
                column, needed->source->exact_type, plan->types.items[at]);
        }
    }
    return true;
}

/* With a `plan`, what would be created goes there instead. */
static bool prepare(struct db *db, struct mapping *mapping, struct history_plan *plan, struct error *err)
{
    if (!name_columns(mapping, err))
        return false;
    CLEANUP(needs_free) struct needs needs = needs_of(mapping);
    CLEANUP(table_freep) struct table *table = find_history(db, mapping, err);
    PIECE name = !table && err->kind == ERROR_CONFIG ? name_to_create(db, mapping, err) : NULL;
    if (name && plan)
        return plan_columns(plan, name, &needs, err);
    if (name && create(db, mapping, &needs, name, err))
        table = find_history(db, mapping, err);
    if (!table)
        return false;
    free(mapping->resource->history.table);
    mapping->resource->history.table = string_copy(table->sql);
    SQL additions = { 0 };
    if (!find_additions(db, table, &needs, &additions, err) || !check_decimals(table, &needs, err) ||
        (additions.length && !try_present(db, mapping, &needs, err)))
        return false;
    if (additions.length && plan)
        return plan_columns(plan, table->sql, &needs, err);
    return (!additions.length || db_done(db_script(db, err, ONE_AT_A_TIME "ALTER TABLE %s %s", table->sql,
                                                   buffer_string(&additions)))) &&
           try_appending(db, mapping, err);
}

bool history_check(struct db *db, struct mapping *mapping, struct history_plan *plan, struct error *err)
{
    if (!mapping->resource->history.table || prepare(db, mapping, plan, err))
        return true;
    if (err->kind == ERROR_FAILED || err->kind == ERROR_ROW)
        error_set(err, ERROR_CONFIG, "%s; docs/catalogues.md gives the table's columns and privileges",
                  err->message);
    return fail_at(err, "history");
}

bool history_prepare(struct db *db, struct mapping *mapping, bool may_create, struct error *err)
{
    CLEANUP(history_plan_free) struct history_plan plan = { 0 };
    return history_check(db, mapping, may_create ? NULL : &plan, err);
}

void history_plan_free(struct history_plan *plan)
{
    strings_free(&plan->columns);
    strings_free(&plan->types);
}

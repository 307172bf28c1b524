#include "common/write/postgres/history_table.h"

#include "common/map/history_names.h"
#include "common/write/postgres/change.h"

static const struct table_column *watched(const struct mapping *mapping, size_t i)
{
    return table_find_column(mapping->table, mapping->resource->history.columns.items[i],
                             &(struct error){ 0 });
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
        need(&needs, "", mapping->columns[i].column);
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

/* Whichever resource runs first gives an absent column its type, so all must want the same one. */
static bool plan_columns(struct history_plan *plan, const char *table, const struct needs *needs,
                         struct error *err)
{
    for (const struct needed *needed = needs->items; needed < needs->items + needs->count; needed++) {
        if (needed->is_present)
            continue;
        PIECE column = string_format("column %s of table %s", needed->name, table);
        size_t at = strings_intern(&plan->columns, column);
        if (at == plan->types.count) {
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
static bool prepare(struct db *db, const struct mapping *mapping, struct history_plan *plan,
                    struct error *err)
{
    const char *name = mapping->resource->history.table;
    CLEANUP(needs_free) struct needs needs = needs_of(mapping);
    CLEANUP(table_freep) struct table *table = table_describe(db, name, err);
    bool is_absent = !table && err->kind == ERROR_CONFIG;
    if (is_absent && plan)
        return plan_columns(plan, name, &needs, err);
    if (is_absent && create(db, mapping, &needs, name, err))
        table = table_describe(db, name, err);
    if (!table)
        return false;
    PIECE trial = change_trial(mapping);
    SQL additions = { 0 };
    if (!find_additions(db, table, &needs, &additions, err) || !check_decimals(table, &needs, err) ||
        (additions.length && !try_present(db, mapping, &needs, err)))
        return false;
    if (additions.length && plan)
        return plan_columns(plan, table->sql, &needs, err);
    return (!additions.length || db_done(db_script(db, err, ONE_AT_A_TIME "ALTER TABLE %s %s", table->sql,
                                                   buffer_string(&additions)))) &&
           db_done(db_script(db, err, "%s", trial));
}

bool history_check(struct db *db, const struct mapping *mapping, struct history_plan *plan, struct error *err)
{
    return !mapping->resource->history.table || prepare(db, mapping, plan, err) || history_fail(err);
}

bool history_prepare(struct db *db, const struct mapping *mapping, bool may_create, struct error *err)
{
    CLEANUP(history_plan_free) struct history_plan plan = { 0 };
    return history_check(db, mapping, may_create ? NULL : &plan, err);
}

void history_plan_free(struct history_plan *plan)
{
    strings_free(&plan->columns);
    strings_free(&plan->types);
}

#include "common/write/removal/check.h"

#include "common/map/ownership.h"

static const char cascades_sql[] = {
#include "common/write/removal/cascades.sql.inc"
};

static bool check(struct db *db, const struct mapping *mapping, struct error *err)
{
    const struct missing_settings *missing = &mapping->resource->missing;
    PIECE mark = missing->column ? row_mark(mapping) : NULL;
    if (missing->column && !mark)
        return fail(err, ERROR_CONFIG, "the value \"%s\" does not fit column %s", missing->value,
                    missing->column);
    if (missing->column && !mapping_find(mapping, missing->column)->column->updatable)
        return fail(err, ERROR_CONFIG, "permission denied for table %s; GRANT UPDATE ON %s to this role",
                    mapping->table->sql, mapping->table->sql);
    PIECE removable = row_alone_is_removable(mapping, NULL);
    /* With a parameter, libpq takes no second statement. */
    PIECE sql = string_format("SELECT has_table_privilege($1, 'DELETE') AS may_delete, EXISTS (SELECT FROM "
                              "%s t WHERE false AND %s)",
                              mapping->table->only, removable);
    DB_RESULT result = db_query(db, err, sql, DB_TEXT(mapping->table->sql));
    return result &&
           (missing->column || db_bool(result, 0, "may_delete") ||
            fail(err, ERROR_CONFIG, "permission denied for table %s; GRANT DELETE ON %s to this role",
                 mapping->table->sql, mapping->table->sql));
}

bool removals_check(struct db *db, const struct mapping *mapping, struct error *err)
{
    if (!missing_removes(&mapping->resource->missing) || check(db, mapping, err))
        return true;
    if (err->kind == ERROR_FAILED || err->kind == ERROR_ROW)
        err->kind = ERROR_CONFIG;
    return fail_at(err, "%s", db_failure(db) ? "scope" : "missing");
}

bool removals_check_cascades(struct db *db, const struct mapping *mapping, struct error *err)
{
    const struct missing_settings *missing = &mapping->resource->missing;
    if (missing->action != MISSING_DELETE || missing->most.unit != AMOUNT_PERCENT ||
        missing->most.size >= 100)
        return true;
    DB_RESULT unreadable = db_query(db, err, cascades_sql, DB_TEXT(mapping->table->sql));
    if (PQntuples(unreadable))
        return fail(err, ERROR_CONFIG,
                    "missing: deletions cascade to a table whose rows cannot be counted for max_missing; "
                    "GRANT SELECT ON %s to this role",
                    db_string(unreadable, 0, "name"));
    return unreadable != NULL;
}

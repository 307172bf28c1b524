#include "common/removal/survey.h"

#include "common/mapping/ownership.h"
#include "common/writer/statements.h"

#include <sys/param.h>

static const char cascades_sql[] = {
#include "common/removal/cascades.sql.inc"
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
    PIECE removable = row_alone_is_removable(mapping);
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

/* Arrays take NULL for equal to NULL, and can still be hashed. */
static char *names_same_row(const struct mapping *mapping)
{
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        PIECE value = row_value(mapping, mapped);
        if (mapped->empty == EMPTY_IS_NULL)
            buffer_list(&sql, " AND ", "ARRAY[%s] = ARRAY[s.c%zu%s]", value, i, mapped->key->collation);
        else
            buffer_list(&sql, " AND ", "%s %s s.c%zu%s", value,
                        mapped->key->equality ? mapped->key->equality : "=", i, mapped->key->collation);
    }
    return string_copy(buffer_string(&sql));
}

static bool list_missing(struct db *db, const struct mapping *mapping, struct removals *removals,
                         struct error *err)
{
    SQL key = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++)
        buffer_printf(&key, ", t.%s AS c%zu", mapping->columns[i].column->sql, i);
    PIECE rows = rows_named(mapping, mapping->column_count);
    PIECE removable = row_is_removable(mapping);
    PIECE present = keys_rows(mapping, removals->run, KEYS_PRESENT, 0, LAST_PLACE);
    PIECE same = names_same_row(mapping);
    PIECE block = keys_aggregate(mapping);
    /* The planner takes the blocks for a few keys, and would go through them all for each row. */
    DB_RESULT result =
        db_script(db, err,
                  "SET LOCAL enable_nestloop = off; "
                  "WITH listed AS (INSERT INTO %s SELECT %lld, '" KEYS_MISSING "', place / %d, %s FROM ("
                  "  SELECT row_number() OVER () - 1 AS place%s FROM %s WHERE %s AND NOT EXISTS (SELECT FROM "
                  "%s WHERE %s)) gone"
                  "  GROUP BY 3 RETURNING array_length(keys, 2) AS size) "
                  "SELECT count(*) AS blocks, sum(size) AS missing, (SELECT count(*) FROM %s WHERE %s) AS "
                  "owned FROM listed; "
                  "RESET enable_nestloop",
                  keys_table(removals->run), (long long)removals->run, KEYS_PER_BLOCK, block,
                  buffer_string(&key), rows, removable, present, same, rows, removable);
    if (!result)
        return false;
    removals->blocks = db_int(result, 0, "blocks");
    removals->missing = db_int(result, 0, "missing");
    /* The share is of the rows that were there before the run, which only a scan can count exactly. */
    if (!removals->owned)
        removals->owned = db_int(result, 0, "owned") - removals->inserted;
    removals->owned = MAX(removals->owned, removals->missing);
    return true;
}

static bool weigh_cascade(struct db *db, const struct mapping *mapping, const char *table, const char *rows,
                          struct removals *removals, struct error *err)
{
    struct amount most = mapping->resource->missing.most;
    if (!db_savepoint_begin(db, err))
        return false;
    /* It counts no further than it takes to know. */
    DB_RESULT result = db_script(db, err,
                                 "SELECT lost, (SELECT count(*) FROM (SELECT FROM %s LIMIT (lost * 100 / "
                                 "%.9f)::bigint + 1) t) AS stored "
                                 "FROM (SELECT count(*) AS lost FROM (%s) t) t",
                                 table, most.unit == AMOUNT_PERCENT ? MAX(most.size, 1e-6) : 100, rows);
    if (!db_savepoint_end(db, result != NULL, err) && err->kind != ERROR_FAILED)
        return false;
    if (!result)
        removals->hold =
            string_format("deleting %lld rows cascades to table %s, and how far is not known: %s",
                          (long long)removals->missing, table, err->message);
    else if (db_int(result, 0, "lost") > amount_of(most, db_int(result, 0, "stored")))
        removals->hold = string_format(
            "deleting %lld rows would cascade to %lld rows of table %s, more than max_missing allows",
            (long long)removals->missing, (long long)db_int(result, 0, "lost"), table);
    return true;
}

static char *stored_rows(const struct mapping *mapping, int64_t run, int64_t from, int64_t to,
                         const char *table)
{
    PIECE keys = keys_rows(mapping->stored, run, KEYS_MISSING, from, to);
    PIECE same = statement_same_key(mapping->stored);
    return string_format("%s, %s WHERE %s", keys, table, same);
}

static bool limits_cascades(const struct missing_settings *missing)
{
    return missing_removes(missing) && !missing->column &&
           (missing->most.unit != AMOUNT_PERCENT || missing->most.size < 100);
}

bool removals_check_cascades(struct db *db, const struct mapping *mapping, struct error *err)
{
    if (!limits_cascades(&mapping->resource->missing))
        return true;
    DB_RESULT reached = db_query(db, err, cascades_sql, DB_TEXT(mapping->table->sql), DB_TEXT(""));
    for (int i = 0; i < PQntuples(reached); i++)
        if (!db_bool(reached, i, "readable"))
            return fail(err, ERROR_CONFIG,
                        "missing: deletions cascade to a table that cannot be read, so they would be held; "
                        "GRANT SELECT ON %s to this role",
                        db_string(reached, i, "name"));
    return reached != NULL;
}

static bool weigh_cascades(struct db *db, const struct mapping *mapping, struct removals *removals,
                           struct error *err)
{
    PIECE table = rows_named(mapping, 0);
    PIECE deleted = stored_rows(mapping, removals->run, 0, LAST_PLACE, table);
    DB_RESULT reached = db_query(db, err, cascades_sql, DB_TEXT(mapping->table->sql), DB_TEXT(deleted));
    for (int i = 0; i < PQntuples(reached) && !removals->hold; i++)
        if (!weigh_cascade(db, mapping, db_string(reached, i, "name"), db_string(reached, i, "rows"),
                           removals, err))
            return false;
    return reached != NULL;
}

bool removals_survey(struct db *db, const struct mapping *mapping, struct removals *removals,
                     struct error *err)
{
    const struct missing_settings *settings = &mapping->resource->missing;
    if (!db_done(db_script(db, err, SQL_PLAIN_STYLES "; SET LOCAL work_mem = '64MB'")) ||
        (!removals->is_listed && !list_missing(db, mapping, removals, err)))
        return false;
    long long missing = removals->missing, owned = removals->owned;
    if (!missing)
        return true;
    if (!removals->read)
        removals->hold = string_format("the feed is empty, so all of its %lld rows would go", missing);
    else if (missing > amount_of(settings->most, owned))
        removals->hold =
            string_format("%lld of %lld rows are not in the feed, more than max_missing allows (%lld)",
                          missing, owned, (long long)amount_of(settings->most, owned));
    else if (removals->has_keyless_rejects)
        removals->hold = string_format(
            "a rejected row's key cannot be read, so it may be among the %lld that are not in the feed",
            missing);
    return removals->hold || !limits_cascades(settings) || weigh_cascades(db, mapping, removals, err);
}

bool removals_sample(struct db *db, const struct mapping *mapping, int64_t run, int64_t from, int64_t to,
                     struct strings *sample, int64_t *count, struct error *err)
{
    SQL parts = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        PIECE name = db_literal(mapping->columns[i].column->name);
        PIECE value = row_value(mapping, &mapping->columns[i]);
        buffer_printf(&parts, ", %s || ' = ' || left(%s::text COLLATE \"C\", 80)", name, value);
    }
    PIECE table = rows_named(mapping, mapping->column_count);
    PIECE rows = stored_rows(mapping, run, from, to, table);
    PIECE removable = row_is_removable(mapping);
    DB_RESULT result = db_script(
        db, err, "SELECT concat_ws(', '%s) AS key, count(*) OVER () FROM %s AND %s ORDER BY 1 LIMIT %d",
        buffer_string(&parts), rows, removable, REMOVALS_SAMPLED);
    for (int i = 0; i < PQntuples(result); i++)
        strings_add(sample, db_string(result, i, "key"));
    *count = PQntuples(result) ? db_int(result, 0, "count") : 0;
    return result != NULL;
}

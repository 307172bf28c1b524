/* Finds the stored rows that have left the feed, in SQL, where the producer's scan could not. */
#include "common/map/ownership.h"
#include "common/write/removal/removals.h"

#include <sys/param.h>

/* The condition that the row `t` is in the feed. */
static char *is_in_feed(const struct mapping *mapping, const struct removals *removals)
{
    PIECE present = keys_rows(mapping, removals, KEYS_PRESENT, 0, LAST_PLACE);
    PIECE same = row_has_key(mapping, AS_FED);
    return string_format("EXISTS (SELECT FROM %s WHERE %s)", present, same);
}

/*
 * Whether rows with an earlier value of the column's constant are this feed's. They may also be another
 * supplier's, whose feed comes through the same resource. So unless the constant `is_changing` already, the
 * feed must be about to take those rows over wholesale, and not just a few that have changed hands.
 */
static bool owns_earlier(struct db *db, const struct mapping *mapping, const char *has_earlier,
                         bool is_changing, const struct removals *removals, bool *owns, struct error *err)
{
    PIECE rows = rows_named(mapping, mapping->column_count);
    PIECE in_reach = row_is_in_reach(mapping);
    PIECE in_feed = is_in_feed(mapping, removals);
    PIECE count = string_format("SELECT count(*) FROM %s WHERE %s AND %s", rows, in_reach, has_earlier);
    DB_RESULT result =
        db_script(db, err, "SELECT (%s) AS earlier, (%s AND %s) AS taken", count, count, in_feed);
    if (!result)
        return false;
    int64_t earlier = db_int(result, 0, "earlier"), taken = db_int(result, 0, "taken");
    *owns = is_changing ? earlier > 0 : taken && 2 * taken >= MIN(removals->read, earlier);
    return true;
}

struct past removals_past(struct db *db, const struct mapping *mapping, int64_t run, bool is_dry_run)
{
    return (struct past){ db, mapping->resource, mapping->table->sql, run, is_dry_run };
}

bool removals_find_constants(struct past past, const struct mapping *mapping, struct constants *earlier,
                             struct error *err)
{
    CLEANUP(strings_free) struct strings present = { 0 };
    EACH_MAPPED (mapped, mapping)
        if (!mapped->key && mapped->input->settings->owns == OWNS_UNSET &&
            column_owns(mapped->input->settings, &mapping->resource->missing))
            strings_add_pair(&present, mapped->column->name, mapped->input->settings->value);
    return past_constants(past, &present, earlier, err);
}

static bool find_former(struct db *db, const struct mapping *mapping, struct removals *removals,
                        struct error *err)
{
    CLEANUP(constants_free) struct constants earlier = { 0 };
    if (!removals_find_constants(removals_past(db, mapping, removals->run, removals->is_dry_run), mapping,
                                 &earlier, err))
        return false;
    EACH_MAPPED (mapped, mapping) {
        const char *column = mapped->column->name;
        PIECE has_earlier = row_has_any(mapping, mapped, &earlier.values);
        bool changed = false;
        if (has_earlier && !owns_earlier(db, mapping, has_earlier, strings_has(&earlier.changing, column),
                                         removals, &changed, err))
            return false;
        for (size_t i = 0; changed && i < earlier.values.count; i += 2) {
            if (strcmp(earlier.values.items[i], column) == 0)
                strings_add_pair(&removals->former, column, earlier.values.items[i + 1]);
        }
    }
    return true;
}

static bool list_missing(struct db *db, const struct mapping *mapping, struct removals *removals,
                         struct error *err)
{
    SQL key = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++)
        buffer_printf(&key, ", t.%s AS c%zu", mapping->columns[i].column->sql, i);
    PIECE rows = rows_named(mapping, mapping->column_count);
    PIECE removable = row_is_removable(mapping, &removals->former);
    PIECE in_feed = is_in_feed(mapping, removals);
    PIECE block = keys_aggregate(mapping);
    DB_RESULT result =
        db_script(db, err,
                  "WITH listed AS (INSERT INTO %s SELECT %lld, '" KEYS_MISSING "', place / %d, %s FROM ("
                  "  SELECT row_number() OVER () - 1 AS place%s FROM %s WHERE %s AND NOT %s) gone"
                  "  GROUP BY 3 RETURNING array_length(keys, 2) AS size) "
                  "SELECT count(*) AS blocks, sum(size) AS missing, (SELECT count(*) FROM %s WHERE %s) AS "
                  "owned FROM listed",
                  keys_table(removals), (long long)removals->run, KEYS_PER_BLOCK, block, buffer_string(&key),
                  rows, removable, in_feed, rows, removable);
    if (!result)
        return false;
    removals->blocks = db_int(result, 0, "blocks");
    removals->missing = db_int(result, 0, "missing");
    /* Only a run that schema 1 left half done has inserted rows by now. */
    removals->owned = MAX(db_int(result, 0, "owned") - removals->inserted, removals->missing);
    return removals->is_listed = true;
}

bool removals_list(struct db *db, const struct mapping *mapping, struct removals *removals, struct error *err)
{
    PIECE session = mapping_session_sql(mapping);
    /* The planner takes the blocks for a few keys, and would go through them all for each row. The settings
     * are put back because the user's triggers may run next. */
    return db_done(db_script(
               db, err, SQL_PLAIN_STYLES "; SET LOCAL work_mem = '64MB'; SET LOCAL enable_nestloop = off")) &&
           find_former(db, mapping, removals, err) && list_missing(db, mapping, removals, err) &&
           db_done(db_script(db, err,
                             "SET LOCAL work_mem TO DEFAULT; SET LOCAL enable_nestloop TO DEFAULT; "
                             "SET LOCAL DateStyle TO DEFAULT; SET LOCAL IntervalStyle TO DEFAULT; "
                             "SET LOCAL extra_float_digits TO DEFAULT; %s",
                             session));
}

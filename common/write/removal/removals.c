/* Judges a run's removals, and makes them if nothing speaks against them. */
#include "common/map/footprint.h"
#include "common/map/ownership.h"
#include "common/write/removal/remove.h"

#include <sys/param.h>

enum {
    SAMPLED_KEYS = 10,
    /* Removals that are held anyway are tried only to show their cost, and lock their rows meanwhile. */
    TRIAL_MS = 30000,
};

/* Counts the listed rows that are still there to remove, and names the first few unless `sample` is NULL. */
static bool count_missing(struct db *db, const struct mapping *mapping, const struct removals *removals,
                          const struct strings *former, struct strings *sample, int64_t *count,
                          struct error *err)
{
    SQL parts = { 0 };
    for (size_t i = 0; i < mapping->key_count; i++) {
        PIECE name = db_literal(mapping->columns[i].column->name);
        PIECE value = row_value(mapping, &mapping->columns[i]);
        buffer_printf(&parts, ", %s || ' = ' || %s::text COLLATE \"C\"", name, value);
    }
    PIECE keys = keys_rows(mapping, removals, KEYS_MISSING, 0, LAST_PLACE);
    PIECE table = rows_named(mapping, mapping->column_count);
    PIECE same = row_has_key(mapping, AS_STORED);
    PIECE removable = row_is_removable(mapping, former);
    DB_RESULT result = db_script(
        db, err,
        "SELECT concat_ws(', '%s) AS key, count(*) OVER () FROM %s, %s WHERE %s AND %s ORDER BY 1 LIMIT %d",
        buffer_string(&parts), keys, table, same, removable, SAMPLED_KEYS);
    for (int i = 0; sample && i < PQntuples(result); i++)
        strings_add(sample, db_string(result, i, "key"));
    *count = PQntuples(result) ? db_int(result, 0, "count") : 0;
    return result != NULL;
}

static bool judge_constants(struct db *db, const struct mapping *mapping, const struct removals *removals,
                            struct buffer *reasons, struct error *err)
{
    int64_t with_current = removals->missing;
    if (removals->former.count && !count_missing(db, mapping, removals, NULL, NULL, &with_current, err))
        return false;
    CLEANUP(strings_free) struct strings columns = { 0 };
    for (size_t i = 0; i < removals->former.count; i += 2)
        strings_intern(&columns, removals->former.items[i]);
    PIECE names = strings_join(&columns);
    if (with_current < removals->missing)
        buffer_list(
            reasons, "; ",
            "%lld rows that are not in the feed have an earlier value of the constant in column %s (set "
            "owns = false there if it may change, or owns = true if those rows are not this feed's)",
            (long long)(removals->missing - with_current), names);
    return true;
}

/* The reasons that show without removing a row. */
static bool judge_missing(struct db *db, const struct mapping *mapping, const struct removals *removals,
                          struct buffer *reasons, struct error *err)
{
    long long missing = removals->missing, owned = removals->owned;
    long long allowed = amount_of(mapping->resource->missing.most, owned);
    if (!removals->read)
        buffer_list(reasons, "; ", "the feed is empty, so all of its %lld rows would go", missing);
    else if (missing > allowed)
        buffer_list(reasons, "; ",
                    "%lld of %lld rows are not in the feed, more than max_missing allows (%lld)", missing,
                    owned, allowed);
    if (removals->has_keyless_rejects && mapping->key_trigger)
        buffer_list(reasons, "; ",
                    "trigger %s may change keys, so a rejected or skipped row may be among the %lld that are "
                    "not in the feed",
                    mapping->key_trigger, missing);
    else if (removals->has_keyless_rejects)
        buffer_list(
            reasons, "; ",
            "a rejected row's key cannot be read, so it may be among the %lld that are not in the feed",
            missing);
    CLEANUP(footprint_free) struct footprint footprint = footprint_of(mapping->resource, mapping->table);
    PIECE inserter = NULL;
    if (!mapping->resource->missing.scope &&
        !past_inserter(removals_past(db, mapping, removals->run, removals->is_dry_run), &removals->neighbours,
                       &footprint.owner, &inserter, err))
        return false;
    if (inserter)
        buffer_list(
            reasons, "; ",
            "%s inserts into this table too, so the %lld rows that are not in the feed may be its own (set "
            "scope to say which rows are this feed's, or scope = \"true\" if all are)",
            inserter, missing);
    return judge_constants(db, mapping, removals, reasons, err);
}

static void judge_loss(const struct mapping *mapping, const struct removals *removals,
                       const struct loss *loss, struct buffer *reasons)
{
    const struct loss *shown = losses_find(&removals->shown, loss->table) ?: &(struct loss){ 0 };
    PIECE cost = loss_describe(loss);
    const char *at_least = removals->losses.is_complete ? "" : "at least ";
    if (removals->is_approved && loss->deleted <= shown->deleted && loss->cleared <= shown->cleared)
        return;
    if (removals->is_approved && removals->shown.is_complete)
        buffer_list(reasons, "; ", "the removals would now take %s, more than the %lld that were approved",
                    cost, (long long)shown->deleted + shown->cleared);
    else if (loss->is_own && loss->deleted)
        buffer_list(reasons, "; ",
                    "the removals would take %s%lld rows of table %s, of which only %lld are missing",
                    at_least, (long long)loss->deleted + removals->removed, loss->table,
                    (long long)removals->removed);
    else if (loss->deleted + loss->cleared > amount_of(mapping->resource->missing.most, loss->size))
        buffer_list(reasons, "; ", "the removals would also take %s%s, more than max_missing allows",
                    at_least, cost);
}

/* Removes the rows in the open savepoint, and adds the reasons that only this can show. */
static bool remove_and_judge(struct db *db, const struct mapping *mapping, struct removals *removals,
                             struct meter *meter, struct strings *staying, struct buffer *reasons,
                             struct error *err)
{
    bool deletes = !mapping->resource->missing.column;
    if (!remove_rows(db, mapping, removals, meter, reasons->length ? clock_ms() + TRIAL_MS : INT64_MAX,
                     err) ||
        (removals->removed < removals->missing &&
         !count_missing(db, mapping, removals, &removals->former, staying, &removals->protected_rows, err)))
        return false;
    if (!meter)
        return true;
    /* A cascade may have taken missing rows before their turn came. */
    int64_t gone = MAX(removals->removed, removals->missing - removals->protected_rows);
    removals->removed =
        deletes ? MAX(removals->removed, MIN(gone, meter_own_deletions(meter))) : removals->removed;
    if (!meter_losses(meter, deletes ? gone : 0, mapping->resource->missing.most, &removals->losses, err))
        return false;
    for (size_t i = 0; i < removals->losses.count; i++)
        judge_loss(mapping, removals, &removals->losses.items[i], reasons);
    return true;
}

static bool try_removing(struct db *db, const struct mapping *mapping, struct removals *removals,
                         struct meter *meter, struct buffer *reasons, struct error *err)
{
    CLEANUP(strings_free) struct strings staying = { 0 };
    if (!db_done(db_script(db, err, "SAVEPOINT feedd_removals")) ||
        !remove_and_judge(db, mapping, removals, meter, &staying, reasons, err))
        return false;
    if (reasons->length || removals->is_dry_run) {
        removals->removed = removals->protected_rows = 0;
        return db_done(db_script(db, err, "ROLLBACK TO feedd_removals"));
    }
    strings_free(&removals->sample);
    removals->sample = staying;
    staying = (struct strings){ 0 };
    return true;
}

bool removals_apply(struct db *db, const struct mapping *mapping, struct removals *removals,
                    struct error *err)
{
    removals->losses.is_complete = true;
    if (!db_done(db_script(db, err, SQL_PLAIN_STYLES "; SET LOCAL work_mem = '64MB'")) ||
        !count_missing(db, mapping, removals, &removals->former, &removals->sample, &removals->missing, err))
        return false;
    if (!removals->missing)
        return true;
    SQL reasons = { 0 };
    CLEANUP(meter_freep) struct meter *meter = NULL;
    if ((!removals->is_approved && !judge_missing(db, mapping, removals, &reasons, err)) ||
        !meter_open(db, mapping->table, &meter, &removals->losses.is_complete, err))
        return false;
    if (!removals->losses.is_complete && (!removals->is_approved || removals->shown.is_complete))
        buffer_list(
            &reasons, "; ",
            "what foreign keys and triggers would take with these rows cannot be measured while the server "
            "has track_counts = off");
    bool is_worth_trying = meter || (!removals->is_dry_run && !reasons.length);
    if (is_worth_trying && !try_removing(db, mapping, removals, meter, &reasons, err))
        return false;
    removals->hold = reasons.length ? string_copy(buffer_string(&reasons)) : NULL;
    return true;
}

#include "common/write/removal/remove.h"

#include "common/map/ownership.h"
#include "common/pg/write.h"
#include "common/write/postgres/history.h"
#include "common/write/postgres/statements.h"

static const char referrers_sql[] = {
#include "common/write/removal/referrers.sql.inc"
};

struct removing {
    struct db *db;
    const struct mapping *mapping;
    const struct removals *removals;
    int64_t removed;
    const char *condition;
    struct meter *meter; /* or NULL */
};

/* A dry run writes no history, whose table need not exist yet. */
static bool has_history(const struct removing *removing)
{
    return !removing->removals->is_dry_run && removing->mapping->resource->history.table;
}

static char *changing(const struct removing *removing, int64_t from, int64_t to)
{
    const struct mapping *mapping = removing->mapping;
    const char *column = mapping->resource->missing.column, *table = mapping->table->only;
    PIECE keys = keys_rows(mapping->stored, removing->removals, KEYS_MISSING, from, to);
    if (!column)
        return string_format("DELETE FROM %s t USING %s WHERE %s", table, keys, removing->condition);
    PIECE mark = row_mark(mapping);
    PIECE same = statement_same_key(mapping->stored);
    PIECE old = history_old_values(mapping);
    PIECE with_old =
        string_format(", LATERAL (SELECT %s FROM %s t WHERE %s FOR NO KEY UPDATE) o", old, table, same);
    return string_format("UPDATE %s t SET %s = %s FROM %s%s WHERE %s", table,
                         mapping_find(mapping, column)->column->sql, mark, keys,
                         has_history(removing) ? with_old : "", removing->condition);
}

static char *statement(const struct removing *removing, int64_t from, int64_t to)
{
    const struct mapping *mapping = removing->mapping;
    PIECE change = changing(removing, from, to);
    if (!has_history(removing))
        return TAKE(change);
    bool marks = mapping->resource->missing.column;
    PIECE returned = history_returning(mapping);
    PIECE append =
        history_append(mapping, removing->removals->run, "gone", marks ? HISTORY_MARK : HISTORY_DELETE);
    return string_format("WITH gone AS (%s RETURNING %s%s) %s", change, marks ? "o.*, " : "", returned,
                         append);
}

static bool remove_range(struct removing *removing, int64_t from, int64_t to, struct error *err)
{
    PIECE sql = statement(removing, from, to);
    if (!db_savepoint_begin(removing->db, err))
        return false;
    DB_RESULT result = db_script(removing->db, err, "%s", sql);
    /* Deferred triggers act here, so the meter sees their work. */
    bool is_done = table_end_write(removing->mapping->table, removing->db, result != NULL, err);
    if ((!is_done && err->kind != ERROR_ROW) ||
        (removing->meter && !meter_read(removing->meter, is_done, err)))
        return false;
    if (is_done)
        removing->removed += db_affected(result);
    int64_t middle = from + (to - from) / 2;
    return is_done || from == to ||
           (remove_range(removing, from, middle, err) && remove_range(removing, middle + 1, to, err));
}

bool remove_rows(struct db *db, const struct mapping *mapping, struct removals *removals, struct meter *meter,
                 int64_t deadline_ms, struct error *err)
{
    bool deletes = !mapping->resource->missing.column;
    DB_RESULT referrers = db_query(db, err, referrers_sql, DB_TEXT(mapping->table->sql));
    if (!referrers)
        return false;
    PIECE same = statement_same_key(mapping->stored);
    /* Since it was listed, a row may have passed to another feed. */
    PIECE removable = row_alone_is_removable(mapping, &removals->former);
    PIECE condition =
        string_format("%s AND %s%s", same, removable, deletes ? db_string(referrers, 0, "unprotected") : "");
    struct removing removing = { db, mapping, removals, .condition = condition, .meter = meter };
    /* A tree goes leaves first. */
    do {
        removing.removed = 0;
        for (int64_t from = 0; from < removals->blocks * KEYS_PER_BLOCK; from += KEYS_PER_BLOCK) {
            if (clock_ms() > deadline_ms) {
                removals->losses.is_complete = false;
                break;
            }
            if (!remove_range(&removing, from, from + KEYS_PER_BLOCK - 1, err))
                return false;
        }
        removals->removed += removing.removed;
    } while (removing.removed && deletes && mapping->table->refers_to_itself);
    return true;
}

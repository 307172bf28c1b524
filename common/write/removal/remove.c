#include "common/write/removal/remove.h"

#include "common/base/bisect.h"
#include "common/map/ownership.h"
#include "common/pg/write.h"
#include "common/write/postgres/change.h"

static const char referrers_sql[] = {
#include "common/write/removal/referrers.sql.inc"
};

struct removing {
    struct db *db;
    const struct mapping *mapping;
    const struct removals *removals;
    int64_t block, removed;
    const char *condition;
    struct meter *meter; /* or NULL */
};

static char *statement(const struct removing *removing, int64_t from, int64_t to)
{
    const struct mapping *mapping = removing->mapping;
    const struct removals *removals = removing->removals;
    const char *column = mapping->resource->missing.column;
    PIECE keys = keys_rows(mapping, removals, KEYS_MISSING, from, to);
    PIECE mark = column ? row_mark(mapping) : NULL;
    PIECE assignment =
        column ? string_format("%s = %s", mapping_find(mapping, column)->column->sql, mark) : NULL;
    return change_statement(mapping, &(struct change){ column ? CHANGE_MARK : CHANGE_DELETE, removals->run,
                                                       removals->is_dry_run, keys, assignment,
                                                       .condition = removing->condition });
}

static bool remove_part(void *context, size_t first, size_t count, struct error *err)
{
    struct removing *removing = context;
    int64_t from = removing->block * KEYS_PER_BLOCK + (int64_t)first;
    PIECE sql = statement(removing, from, from + (int64_t)count - 1);
    if (!db_savepoint_begin(removing->db, err))
        return false;
    DB_RESULT result = db_script(removing->db, err, "%s", sql);
    /* Deferred triggers act here, so the meter sees their work. */
    bool is_done = table_end_write(removing->mapping->table, removing->db, result != NULL, err);
    if (is_done)
        removing->removed += db_affected(result);
    return (is_done || err->kind == ERROR_ROW) &&
           (!removing->meter || meter_read(removing->meter, is_done, err)) && is_done;
}

bool remove_rows(struct db *db, const struct mapping *mapping, struct removals *removals, struct meter *meter,
                 int64_t deadline_ms, struct error *err)
{
    bool deletes = !mapping->resource->missing.column;
    DB_RESULT referrers = db_query(db, err, referrers_sql, DB_TEXT(mapping->table->sql));
    if (!referrers)
        return false;
    PIECE same = row_has_key(mapping, AS_STORED);
    /* Since it was listed, a row may have passed to another feed. */
    PIECE removable = row_alone_is_removable(mapping, &removals->former);
    PIECE condition =
        string_format("%s AND %s%s", same, removable, deletes ? db_string(referrers, 0, "unprotected") : "");
    struct removing removing = { db, mapping, removals, .condition = condition, .meter = meter };
    /* A tree goes leaves first. */
    do {
        removing.removed = 0;
        for (removing.block = 0; removing.block < removals->blocks; removing.block++) {
            if (clock_ms() > deadline_ms) {
                removals->losses.is_complete = false;
                break;
            }
            if (!bisect((struct bisection){ &removing, remove_part, NULL }, KEYS_PER_BLOCK, KEYS_PER_BLOCK,
                        err))
                return false;
        }
        removals->removed += removing.removed;
    } while (removing.removed && deletes && mapping->table->refers_to_itself);
    return true;
}

#include "common/write/removal/meter.h"

#include <sys/param.h>

static const char losses_sql[] = {
#include "common/write/removal/losses.sql.inc"
};

struct row_counts {
    int64_t deleted, inserted, updated;
};

struct counter {
    int64_t table;           /* its oid; partitions count as their table */
    struct row_counts last;  /* what the server showed at the last reading */
    struct row_counts total; /* of the statements that were kept */
};

struct meter {
    struct db *db;
    int64_t own_table;
    struct counter *counters;
    size_t count;
};

static struct counter *find_counter(const struct meter *meter, int64_t table)
{
    for (size_t i = 0; i < meter->count; i++)
        if (meter->counters[i].table == table)
            return &meter->counters[i];
    return NULL;
}

bool meter_read(struct meter *meter, bool was_kept, struct error *err)
{
    DB_RESULT result =
        db_script(meter->db, err,
                  "SELECT coalesce(pg_partition_root(relid), relid)::oid AS oid, "
                  "  sum(n_tup_del) AS deleted, sum(n_tup_ins) AS inserted, sum(n_tup_upd) AS updated "
                  "FROM pg_stat_xact_user_tables WHERE n_tup_del + n_tup_ins + n_tup_upd > 0 GROUP BY 1");
    for (int i = 0; i < PQntuples(result); i++) {
        int64_t table = db_int(result, i, "oid");
        struct counter *counter = find_counter(meter, table) ?: APPEND(meter->counters, meter->count);
        struct row_counts now = { db_int(result, i, "deleted"), db_int(result, i, "inserted"),
                                  db_int(result, i, "updated") };
        counter->table = table;
        if (was_kept) {
            counter->total.deleted += now.deleted - counter->last.deleted;
            counter->total.inserted += now.inserted - counter->last.inserted;
            counter->total.updated += now.updated - counter->last.updated;
        }
        counter->last = now;
    }
    return result != NULL;
}

bool meter_open(struct db *db, const struct table *table, struct meter **meter, bool *can_tell,
                struct error *err)
{
    /* Foreign keys act through triggers too. Bits 8 and 16 of tgtype are DELETE and UPDATE. */
    DB_RESULT result =
        db_query(db, err,
                 "SELECT coalesce(pg_partition_root($1::regclass), $1::regclass)::oid AS oid, "
                 "  current_setting('track_counts')::boolean AS counts "
                 "WHERE EXISTS (SELECT FROM pg_class c "
                 "  WHERE oid = ANY (ARRAY(SELECT $1::regclass UNION SELECT relid FROM "
                 "pg_partition_tree($1::regclass))) "
                 "    AND (relhasrules OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid "
                 "                                  AND tgtype & CASE WHEN tgisinternal THEN 8 ELSE 8 | 16 "
                 "END <> 0)))",
                 DB_TEXT(table->sql));
    if (!PQntuples(result))
        return result != NULL;
    *can_tell = db_bool(result, 0, "counts");
    if (!*can_tell)
        return true;
    *meter = allocate(1, sizeof **meter);
    **meter = (struct meter){ .db = db, .own_table = db_int(result, 0, "oid") };
    /* The counters do not start at zero: they keep what this session has not yet reported. */
    return meter_read(*meter, false, err);
}

void meter_free(struct meter *meter)
{
    free(meter->counters);
    free(meter);
}

int64_t meter_own_deletions(const struct meter *meter)
{
    const struct counter *own = find_counter(meter, meter->own_table);
    return own ? own->total.deleted - own->total.inserted : 0;
}

/* Counts the rows that are left, but no more than it takes to show that the loss is within the limit. */
static bool find_size(struct db *db, const PGresult *tables, int row, struct amount limit, struct loss *loss,
                      struct error *err)
{
    loss->size = db_int(tables, row, "estimate");
    if (limit.unit != AMOUNT_PERCENT || !db_bool(tables, row, "countable"))
        return true;
    double enough = (double)(loss->deleted + loss->cleared + 1) * 100 / MAX(limit.size, 1e-3);
    DB_RESULT result =
        db_script(db, err, "SELECT count(*) FROM (SELECT FROM %s LIMIT %.0f) t", loss->table, enough);
    if (result)
        loss->size = db_int(result, 0, "count") + loss->deleted;
    return result != NULL;
}

bool meter_losses(const struct meter *meter, int64_t intended, struct amount limit, struct losses *losses,
                  struct error *err)
{
    SQL tables = { 0 }, deleted = { 0 }, inserted = { 0 }, updated = { 0 };
    for (const struct counter *counter = meter->counters; counter < meter->counters + meter->count;
         counter++) {
        buffer_list(&tables, ",", "%lld", (long long)counter->table);
        buffer_list(&deleted, ",", "%lld", (long long)counter->total.deleted);
        buffer_list(&inserted, ",", "%lld", (long long)counter->total.inserted);
        buffer_list(&updated, ",", "%lld", (long long)counter->total.updated);
    }
    DB_RESULT result =
        db_query(meter->db, err, losses_sql, DB_TEXT(buffer_string(&tables)),
                 DB_TEXT(buffer_string(&deleted)), DB_TEXT(buffer_string(&updated)), DB_INT(meter->own_table),
                 DB_INT(intended), DB_TEXT(buffer_string(&inserted)));
    losses_add_rows(losses, result);
    for (int i = 0; i < PQntuples(result); i++) {
        losses->items[i].is_own = db_bool(result, i, "is_own");
        if (!find_size(meter->db, result, i, limit, &losses->items[i], err))
            return false;
    }
    return result != NULL;
}

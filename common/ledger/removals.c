#include "common/ledger/removals.h"

#include "common/pg/column.h"

#include "common/ledger/lease.h"

void removals_free(struct removals *removals)
{
    strings_free(&removals->neighbours);
    strings_free(&removals->former);
    strings_free(&removals->sample);
    losses_free(&removals->shown);
    losses_free(&removals->losses);
    free(removals->hold);
}

bool removals_claim_list(struct db *db, int64_t run, bool *is_claimed, struct error *err)
{
    /* The second statement sees what the one that held the lock has committed. */
    DB_RESULT result = db_script(db, err,
                                 "SELECT pg_advisory_xact_lock(feedd.lock_key('list ' || id)) FROM "
                                 "feedd.run_removal WHERE id = %lld AND NOT listed; "
                                 "SELECT FROM feedd.run_removal WHERE id = %lld AND NOT listed",
                                 (long long)run, (long long)run);
    *is_claimed = PQntuples(result) > 0;
    return result != NULL;
}

bool removals_load(struct db *db, struct removals *removals, struct error *err)
{
    DB_RESULT result = db_query(
        db, err,
        "SELECT read, inserted, owned, missing, blocks, approved, measured, lists.*, open_keys OR "
        "  rejected > 0 AND EXISTS (SELECT FROM feedd.reject WHERE run = $1 AND hides_key) AS keyless "
        "FROM feedd.run JOIN feedd.run_removal USING (id) "
        "LEFT JOIN unnest(former, neighbours, loss_tables, loss_deleted, loss_cleared) "
        "  AS lists (former, neighbour, loser, deleted, cleared) ON true WHERE id = $1",
        DB_INT(removals->run));
    if (!PQntuples(result))
        return result && fail(err, ERROR_FAILED, "its run has been pruned");
    removals->read = db_int(result, 0, "read");
    removals->inserted = db_int(result, 0, "inserted");
    removals->has_keyless_rejects = db_bool(result, 0, "keyless");
    removals->owned = db_int(result, 0, "owned");
    removals->missing = db_int(result, 0, "missing");
    removals->blocks = db_int(result, 0, "blocks");
    removals->is_approved = db_bool(result, 0, "approved");
    removals->shown.is_complete = db_bool(result, 0, "measured");
    losses_add_rows(&removals->shown, result);
    db_add_column(result, "former", &removals->former);
    db_add_column(result, "neighbour", &removals->neighbours);
    return true;
}

bool removals_record_list(struct db *db, const struct removals *removals, struct error *err)
{
    PIECE former = db_text_array(&removals->former);
    return db_done(db_query(
        db, err,
        "WITH run AS (UPDATE feedd.run SET removes = $3::bigint > 0 WHERE id = $1 RETURNING id) "
        "UPDATE feedd.run_removal r SET listed = true, owned = $2, missing = $3, blocks = $4, former = $5 "
        "FROM run WHERE r.id = run.id",
        DB_INT(removals->run), DB_INT(removals->owned), DB_INT(removals->missing), DB_INT(removals->blocks),
        DB_TEXT(former)));
}

bool removals_record(struct db *db, const struct removals *removals, struct error *err)
{
    const struct losses *losses = &removals->losses;
    CLEANUP(strings_free) struct strings names = { 0 };
    SQL deleted = { 0 }, cleared = { 0 };
    for (const struct loss *loss = losses->items; loss < losses->items + losses->count; loss++) {
        strings_add(&names, loss->table);
        buffer_list(&deleted, ",", "%lld", (long long)loss->deleted);
        buffer_list(&cleared, ",", "%lld", (long long)loss->cleared);
    }
    PIECE tables = db_text_array(&names);
    PIECE sample = db_text_array(&removals->sample);
    PIECE hold = removals->hold ? db_storable(db, removals->hold) : NULL;
    return db_done(db_query(
        db, err,
        "WITH run AS (UPDATE feedd.run SET removed = removed + $3 WHERE id = $1 RETURNING id, removed) "
        "UPDATE feedd.run_removal r SET missing = removed - $3 + $2, protected = $4, hold = $5, sample = $6, "
        "  measured = $7, loss_tables = $8, loss_deleted = string_to_array($9, ',')::bigint[], "
        "  loss_cleared = string_to_array($10, ',')::bigint[] FROM run WHERE r.id = run.id",
        DB_INT(removals->run), DB_INT(removals->missing), DB_INT(removals->removed),
        DB_INT(removals->protected_rows), DB_TEXT(hold), DB_TEXT(sample), DB_BOOL(losses->is_complete),
        DB_TEXT(tables), DB_TEXT(buffer_string(&deleted)), DB_TEXT(buffer_string(&cleared))));
}

bool removals_approve(struct db *db, int64_t run, uint64_t batch, int64_t heartbeat_ms, bool *is_direct,
                      struct error *err)
{
    DB_RESULT result =
        db_script(db, err,
                  DB_BEGIN "; SELECT feedd.approve(id, '%lld') AS refusal, queue IS NULL AS direct "
                           "FROM feedd.run WHERE id = %lld",
                  (long long)batch, (long long)run);
    if (result && (!PQntuples(result) || db_string(result, 0, "refusal")))
        error_set(err, ERROR_FAILED, "run %lld cannot be approved: %s", (long long)run,
                  PQntuples(result) ? db_string(result, 0, "refusal") : "there is no such run");
    else if (result &&
             (!(*is_direct = db_bool(result, 0, "direct")) || lease_take(db, batch, heartbeat_ms, err)) &&
             db_commit(db, err))
        return true;
    db_rollback(db);
    return false;
}

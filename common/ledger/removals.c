#include "common/ledger/removals.h"

#include "common/ledger/lease.h"

bool removals_load(struct db *db, struct removals *removals, struct error *err)
{
    DB_RESULT result =
        db_query(db, err,
                 "SELECT read, inserted, removal = 'listed' AS listed, owned, missing, blocks, "
                 "open_keys OR rejected > 0 AND EXISTS (SELECT FROM feedd.reject WHERE run = $1 AND "
                 "hides_key) AS keyless "
                 "FROM feedd.run WHERE id = $1",
                 DB_INT(removals->run));
    if (!PQntuples(result))
        return result && fail(err, ERROR_FAILED, "its run has been pruned");
    removals->read = db_int(result, 0, "read");
    removals->inserted = db_int(result, 0, "inserted");
    removals->has_keyless_rejects = db_bool(result, 0, "keyless");
    removals->is_listed = db_bool(result, 0, "listed");
    removals->owned = db_int(result, 0, "owned");
    removals->missing = db_int(result, 0, "missing");
    removals->blocks = db_int(result, 0, "blocks");
    return true;
}

bool removals_book_survey(struct db *db, const struct removals *removals, int64_t jobs,
                          const struct strings *sample, struct error *err)
{
    PIECE keys = db_text_array(sample);
    return db_done(db_query(
        db, err,
        "UPDATE feedd.run r SET owned = $2, missing = $3, blocks = $4, jobs = $5, hold = $6, sample = $7 "
        "WHERE id = $1 RETURNING CASE WHEN hold IS NULL THEN feedd.start_removals(r) END",
        DB_INT(removals->run), DB_INT(removals->owned), DB_INT(removals->missing), DB_INT(removals->blocks),
        DB_INT(jobs), DB_TEXT(removals->hold), DB_TEXT(keys)));
}

bool removals_book(struct db *db, int64_t run, int64_t removed, int64_t protected_rows,
                   const struct strings *sample, struct error *err)
{
    PIECE keys = db_text_array(sample);
    return db_done(db_query(db, err,
                            "UPDATE feedd.run SET removed = removed + $2, protected = protected + $3, "
                            "sample = (sample || $4::text[])[:$5] WHERE id = $1",
                            DB_INT(run), DB_INT(removed), DB_INT(protected_rows), DB_TEXT(keys),
                            DB_INT(REMOVALS_SAMPLED)));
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

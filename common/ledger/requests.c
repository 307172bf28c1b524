#include "common/ledger/requests.h"

#include "common/pg/column.h"

bool request_add_dry_run(struct db *db, uint64_t batch, const struct resource *resource, const char *source,
                         struct error *err)
{
    uint64_t token = 0;
    arc4random_buf(&token, sizeof token);
    PIECE storable = db_storable(db, source);
    return db_done(
        db_query(db, err,
                 "INSERT INTO feedd.run (token, kind, batch, resource, instance, source, finished_at) "
                 "VALUES ($1, 'dry_run', $2, $3, $4, $5, now())",
                 DB_INT(token), DB_INT(batch), DB_TEXT(resource->name), DB_TEXT(resource->instance ?: ""),
                 DB_TEXT(storable)));
}

bool request_name(struct db *db, uint64_t batch, bool is_batch, const char *group, const char *ref,
                  int64_t *first, struct error *err)
{
    return db_take_int(
        db_query(
            db, err,
            "WITH named AS (INSERT INTO feedd.run_request (id, request, request_group, request_ref) "
            "  SELECT id, CASE WHEN $2 THEN batch END, $3, $4 FROM feedd.run WHERE batch = $1 RETURNING id) "
            "SELECT min(id) FROM named",
            DB_INT(batch), DB_BOOL(is_batch), DB_TEXT(group), DB_TEXT(is_batch ? ref : NULL)),
        first);
}

bool request_find_dry_run(struct db *db, uint64_t batch, const struct resource *resource, int64_t *run,
                          struct error *err)
{
    return db_take_int(
        db_query(db, err,
                 "SELECT min(id) FROM feedd.run WHERE batch = $1 AND resource = $2 AND instance = $3",
                 DB_INT(batch), DB_TEXT(resource->name), DB_TEXT(resource->instance ?: "")),
        run);
}

bool request_end_dry_run(struct db *db, int64_t run, const char *status, const char *why,
                         const struct counts *counts, const char *json, struct error *err)
{
    SQL sql = { 0 };
    buffer_printf(&sql, "WITH run AS (UPDATE feedd.run SET status = $2, error = $4, finished_at = now()");
#define SET(name) buffer_printf(&sql, ", " #name " = %lld", (long long)counts->name);
    EACH_COUNT(SET)
#undef SET
    buffer_printf(&sql, " WHERE id = $1 AND status = 'reading' RETURNING id) "
                        "UPDATE feedd.run_request q SET summary = $3 FROM run WHERE q.id = run.id");
    PIECE storable = db_storable(db, json);
    PIECE error = why ? db_storable(db, why) : NULL;
    return db_done(db_query(db, err, buffer_string(&sql), DB_INT(run), DB_TEXT(status), DB_TEXT(storable),
                            DB_TEXT(error)));
}

bool request_abandon(struct db *db, uint64_t batch, const char *why, struct error *err)
{
    PIECE storable = db_storable(db, why);
    return db_done(db_query(db, err,
                            "WITH dry AS (DELETE FROM feedd.run WHERE batch = $1 AND kind = 'dry_run' AND "
                            "status = 'reading' RETURNING id), "
                            "requests AS (DELETE FROM feedd.run_request WHERE id IN (SELECT id FROM dry)) "
                            "SELECT feedd.end_run(id, 'failed', $2) FROM feedd.run "
                            "WHERE batch = $1 AND finished_at IS NULL AND chunks IS NULL",
                            DB_INT(batch), DB_TEXT(storable)));
}

bool requests_revive(struct db *db, const char *batches, struct error *err)
{
    PIECE list = string_format("{%s}", batches);
    return db_done(db_query(db, err, "SELECT feedd.revive($1)", DB_TEXT(list)));
}

/* Children first, so that none fails for its parent's sake instead. */
bool request_cancel(struct db *db, int64_t run, struct error *err)
{
    DB_RESULT result = db_query(
        db, err,
        "SELECT bool_or(feedd.end_run(id, 'cancelled', 'cancelled with its batch')) AS any FROM "
        "(SELECT id FROM feedd.run_request "
        "WHERE request = (SELECT request FROM feedd.run_request WHERE id = $1) ORDER BY id DESC) runs",
        DB_INT(run));
    return result && (db_bool(result, 0, "any") ||
                      fail(err, ERROR_FAILED, "batch %lld has already ended", (long long)run));
}

#include "common/ledger/requests.h"

#include "common/chunk/chunk.h"

bool request_add_preview(struct db *db, uint64_t batch, const struct resource *resource, const char *source,
                         struct error *err)
{
    uint64_t token = 0;
    arc4random_buf(&token, sizeof token);
    PIECE storable = db_storable(db, source);
    return db_done(db_query(db, err,
                            "INSERT INTO feedd.run (token, batch, resource, instance, after, parents, "
                            "deletes, deletes_last, source, format, preview, finished_at) "
                            "VALUES ($1, $2, $3, $4, '{}', '{}', false, false, $5, $6, '', now())",
                            DB_INT(token), DB_INT(batch), DB_TEXT(resource->name),
                            DB_TEXT(resource->instance ?: ""), DB_TEXT(storable), DB_INT(CHUNK_FORMAT)));
}

bool request_name(struct db *db, uint64_t batch, bool is_batch, const char *group, const char *ref,
                  int64_t *first, struct error *err)
{
    DB_RESULT result = db_query(db, err,
                                "WITH named AS (UPDATE feedd.run SET request = batch, request_group = $3, "
                                "request_ref = $4 WHERE batch = $1 AND $2) "
                                "SELECT min(id) FROM feedd.run WHERE batch = $1",
                                DB_INT(batch), DB_BOOL(is_batch), DB_TEXT(group), DB_TEXT(ref));
    if (result)
        *first = db_int(result, 0, "min");
    return result != NULL;
}

bool request_find_preview(struct db *db, uint64_t batch, const struct resource *resource, int64_t *run,
                          struct error *err)
{
    DB_RESULT result = db_query(
        db, err, "SELECT min(id) FROM feedd.run WHERE batch = $1 AND resource = $2 AND instance = $3",
        DB_INT(batch), DB_TEXT(resource->name), DB_TEXT(resource->instance ?: ""));
    if (result)
        *run = db_int(result, 0, "min");
    return result != NULL;
}

bool request_end_preview(struct db *db, int64_t run, const char *status, const char *why,
                         const struct counts *counts, const char *json, struct error *err)
{
    SQL sql = { 0 };
    buffer_printf(&sql, "UPDATE feedd.run SET status = $2, preview = $3, error = $4, finished_at = now()");
#define SET(name) buffer_printf(&sql, ", " #name " = %lld", (long long)counts->name);
    EACH_COUNT(SET)
#undef SET
    buffer_printf(&sql, " WHERE id = $1 AND preview = ''");
    PIECE storable = db_storable(db, json);
    PIECE error = why ? db_storable(db, why) : NULL;
    return db_done(db_query(db, err, buffer_string(&sql), DB_INT(run), DB_TEXT(status), DB_TEXT(storable),
                            DB_TEXT(error)));
}

bool request_abandon(struct db *db, uint64_t batch, const char *why, struct error *err)
{
    PIECE storable = db_storable(db, why);
    return db_done(db_query(db, err,
                            "WITH previews AS (DELETE FROM feedd.run WHERE batch = $1 AND preview = '') "
                            "SELECT feedd.end_run(id, 'failed', $2) FROM feedd.run WHERE batch = $1 AND "
                            "finished_at IS NULL AND chunks IS NULL",
                            DB_INT(batch), DB_TEXT(storable)));
}

bool requests_revive(struct db *db, const char *batches, struct error *err)
{
    PIECE list = string_format("{%s}", batches);
    return db_done(db_query(db, err, "SELECT feedd.revive($1)", DB_TEXT(list)));
}

/* Children first, so that none fails for its parent's sake instead. */
bool request_cancel(struct db *db, int64_t run, bool *any, struct error *err)
{
    DB_RESULT result =
        db_query(db, err,
                 "SELECT bool_or(feedd.end_run(id, 'cancelled', 'cancelled with its batch')) AS any FROM "
                 "(SELECT id FROM feedd.run "
                 "WHERE request = (SELECT request FROM feedd.run WHERE id = $1) ORDER BY id DESC) runs",
                 DB_INT(run));
    *any = result && db_bool(result, 0, "any");
    return result != NULL;
}

#include "common/ledger/chunks.h"

bool chunk_claim(struct db *db, const struct chunk_header *chunk, enum claim *claim, uint32_t *rows_done,
                 struct error *err)
{
    static const char *const names[] = { "apply", "wait", "drop" };
    DB_RESULT result =
        db_script(db, err, DB_BEGIN "; SELECT feedd.claim('%lld', '%lld', %u), feedd.rows_done('%lld', %u)",
                  (long long)chunk->run.number, (long long)chunk->run.token, chunk->number,
                  (long long)chunk->run.number, chunk->number);
    if (!result)
        return false;
    *rows_done = (uint32_t)db_int(result, 0, "rows_done");
    *claim = CLAIM_APPLY;
    while (*claim < CLAIM_UNKNOWN && strcmp(names[*claim], db_string(result, 0, "claim")) != 0)
        ++*claim;
    return true;
}

bool chunk_count_attempt(struct db *db, const struct chunk_header *chunk, int change, int64_t *attempts,
                         struct error *err)
{
    DB_RESULT result = db_query(db, err, "SELECT feedd.count_attempt($1, $2, $3) AS attempts",
                                DB_INT(chunk->run.number), DB_INT(chunk->number), DB_INT(change));
    if (result)
        *attempts = db_int(result, 0, "attempts");
    return result != NULL;
}

bool chunk_park(struct db *db, const struct chunk_header *chunk, struct text body, int64_t delay_ms,
                struct error *err)
{
    return db_done(db_query(db, err, "SELECT feedd.park($1, $2, $3, $4::bigint * interval '1 ms')",
                            DB_INT(chunk->run.number), DB_INT(chunk->number), DB_BYTES(body),
                            DB_INT(delay_ms)));
}

bool chunk_bury(struct db *db, const struct chunk_header *chunk, struct text body, const char *reason,
                struct error *err)
{
    CLEANUP(freep) char *storable = db_storable(db, reason);
    return db_done(db_query(db, err, "SELECT feedd.bury($1, $2, $3, $4, $5)", DB_INT(chunk->run.number),
                            DB_INT(chunk->number), DB_INT(chunk->row_count), DB_BYTES(body),
                            DB_TEXT(storable)));
}

bool chunk_commit(struct db *db, const struct chunk_header *chunk, const struct counts *counts,
                  int64_t deferred, uint32_t done_so_far, bool *fenced, struct error *err)
{
    /* One round trip, since other consumers wait for the run's row from here to the commit. */
    DB_RESULT result =
        db_script(db, err, "SELECT feedd.record(%lld, %u, %lld, %lld, %lld, %lld, %lld, %lld, %u); COMMIT",
                  (long long)chunk->run.number, chunk->number, (long long)counts->inserted,
                  (long long)counts->updated, (long long)counts->unchanged, (long long)counts->skipped,
                  (long long)counts->rejected, (long long)deferred, done_so_far);
    *fenced = !result && db_failed_with(db, "FD001");
    db_rollback(db);
    return result || *fenced;
}

bool chunk_bury_stray(struct db *db, const struct chunk_header *chunk, struct text body, const char *reason,
                      bool *buried, struct error *err)
{
    if (!db_done(db_script(db, err, DB_BEGIN)))
        return false;
    CLEANUP(freep) char *storable = db_storable(db, reason);
    DB_RESULT result = db_query(db, err, "SELECT feedd.bury_stray($1, $2, $3, $4, $5, $6) AS buried",
                                DB_INT(chunk->run.number), DB_INT(chunk->run.token), DB_INT(chunk->number),
                                DB_INT(chunk->row_count), DB_BYTES(body), DB_TEXT(storable));
    bool booked = result && db_commit(db, err);
    *buried = booked && db_bool(result, 0, "buried");
    db_rollback(db);
    return booked;
}

struct resource *chunk_settings(struct db *db, const struct chunk_header *chunk, struct error *err)
{
    DB_RESULT result = db_query(db, err,
                                "SELECT coalesce(min(settings), '') AS settings, min(resource) AS name, "
                                "nullif(min(instance), '') AS instance FROM feedd.run WHERE id = $1",
                                DB_INT(chunk->run.number));
    struct resource *resource = result ? resource_parse(db_string(result, 0, "settings"), err) : NULL;
    if (resource) {
        resource->name = db_string_copy(result, 0, "name");
        resource->instance = db_string_copy(result, 0, "instance");
    }
    return resource;
}

static bool keep_body(void *body, struct text values, struct error *err)
{
    (void)err;
    buffer_add_text(body, copy_take_value(&values));
    return true;
}

bool chunk_take_parked(struct db *db, const struct strings *queues, int64_t own_run, struct parked *parked,
                       struct error *err)
{
    CLEANUP(freep) char *list = db_text_array(queues);
    DB_RESULT result =
        db_query(db, err, "SELECT * FROM feedd.take_parked($1, $2)", DB_TEXT(list), DB_INT(own_run));
    parked->found = PQntuples(result) > 0;
    if (!parked->found)
        return result != NULL;
    parked->header = (struct chunk_header){
        .run = { db_int(result, 0, "run"), (uint64_t)db_int(result, 0, "token") },
        .number = (uint32_t)db_int(result, 0, "number"),
    };
    parked->queue = own_run ? NOT_FOUND : strings_find(queues, db_string(result, 0, "queue"));
    parked->body.length = 0;
    CLEANUP(freep)
    char *sql = string_format(
        "COPY (SELECT body FROM feedd.chunk WHERE run = %lld AND number = %u) TO STDOUT (FORMAT binary)",
        (long long)parked->header.run.number, parked->header.number);
    if (!db_copy_out(db, sql, keep_body, &parked->body, err))
        return false;
    /* Someone else may just have applied it. */
    parked->found =
        parked->body.length || parked->header.number == LAST_PASS || parked->header.number >= SURVEY;
    return true;
}

bool chunks_poll_queues(struct db *db, const struct strings *queues, struct queue_runs *runs,
                        bool *anyone_busy, struct error *err)
{
    CLEANUP(freep) char *list = db_text_array(queues);
    DB_RESULT result =
        db_query(db, err,
                 "SELECT *, CASE WHEN starved THEN feedd.anyone_busy() END AS busy FROM ("
                 "  SELECT queue, active, EXISTS (SELECT FROM feedd.starved(queue, '1 s')) AS starved"
                 "  FROM feedd.open_queues() WHERE queue = ANY ($1)) queues",
                 DB_TEXT(list));
    memset(runs, 0, queues->count * sizeof *runs);
    *anyone_busy = false;
    for (int i = 0; i < PQntuples(result); i++) {
        runs[strings_find(queues, db_string(result, i, "queue"))] =
            (struct queue_runs){ true, db_bool(result, i, "active"), db_bool(result, i, "starved") };
        *anyone_busy |= db_bool(result, i, "busy");
    }
    return result != NULL;
}

bool chunks_declare_lost(struct db *db, const char *queue, int64_t quiet_ms, int64_t *runs, struct error *err)
{
    DB_RESULT result =
        db_query(db, err,
                 "SELECT feedd.end_run(id, 'failed', format('some of its chunks are gone from the "
                 "queue %s, which was purged or deleted; run it again', $1::text)) "
                 "FROM feedd.starved($1, $2::bigint * interval '1 ms') AS id",
                 DB_TEXT(queue), DB_INT(quiet_ms));
    *runs = PQntuples(result);
    return result != NULL;
}

static bool add_queues(PGresult *result, struct strings *found)
{
    for (int i = 0; i < PQntuples(result); i++)
        strings_intern(found, db_string(result, i, "queue"));
    return db_done(result);
}

bool chunks_open_queues(struct db *db, struct strings *found, struct error *err)
{
    return add_queues(
        db_script(db, err, "SELECT queue FROM feedd.open_queues() WHERE queue IS NOT NULL ORDER BY 1"),
        found);
}

bool chunks_awaited_queues(struct db *db, const struct strings *queues, struct strings *found,
                           struct error *err)
{
    CLEANUP(freep) char *list = db_text_array(queues);
    return add_queues(db_query(db, err, "SELECT * FROM feedd.awaited_queues($1) AS queue", DB_TEXT(list)),
                      found);
}

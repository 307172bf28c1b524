#include "common/ledger/jobs.h"

#include "common/pg/column.h"

bool job_claim(struct db *db, const struct job_key *job, enum claim *claim, uint32_t *rows_done,
               struct error *err)
{
    static const char *const names[] = { "apply", "wait", "drop" };
    DB_RESULT result = db_script(
        db, err, DB_BEGIN "; SELECT feedd.claim('%lld', '%lld', '%s', %u), feedd.rows_done('%lld', '%s', %u)",
        (long long)job->run.number, (long long)job->run.token, job->kind, job->number,
        (long long)job->run.number, job->kind, job->number);
    if (!result)
        return false;
    *rows_done = (uint32_t)db_int(result, 0, "rows_done");
    *claim = CLAIM_APPLY;
    while (*claim < CLAIM_UNKNOWN && strcmp(names[*claim], db_string(result, 0, "claim")) != 0)
        ++*claim;
    return true;
}

bool job_count_attempt(struct db *db, const struct job_key *job, int change, int64_t *attempts,
                       struct error *err)
{
    return db_take_int(db_query(db, err, "SELECT feedd.count_attempt($1, $2, $3, $4)",
                                DB_INT(job->run.number), DB_TEXT(job->kind), DB_INT(job->number),
                                DB_INT(change)),
                       attempts);
}

bool job_park(struct db *db, const struct job_key *job, struct text body, int64_t delay_ms, struct error *err)
{
    return db_done(db_query(db, err, "SELECT feedd.park($1, $2, $3, $4, $5::bigint * interval '1 ms')",
                            DB_INT(job->run.number), DB_TEXT(job->kind), DB_INT(job->number), DB_BYTES(body),
                            DB_INT(delay_ms)));
}

bool job_dead_letter(struct db *db, const struct job_key *job, uint32_t row_count, struct text body,
                     const char *reason, struct error *err)
{
    CLEANUP(freep) char *storable = db_storable(db, reason);
    return db_done(db_query(db, err, "SELECT feedd.dead_letter($1, $2, $3, $4, $5, $6)",
                            DB_INT(job->run.number), DB_TEXT(job->kind), DB_INT(job->number),
                            DB_INT(row_count), DB_BYTES(body), DB_TEXT(storable)));
}

bool job_commit(struct db *db, const struct job_key *job, const struct counts *counts, int64_t deferred,
                uint32_t done_so_far, bool *run_has_ended, struct error *err)
{
    /* One round trip, since other consumers wait for the run's row from here to the commit. */
    DB_RESULT result = db_script(
        db, err, "SELECT feedd.record(%lld, '%s', %u, %lld, %lld, %lld, %lld, %lld, %lld, %u); COMMIT",
        (long long)job->run.number, job->kind, job->number, (long long)counts->inserted,
        (long long)counts->updated, (long long)counts->unchanged, (long long)counts->skipped,
        (long long)counts->rejected, (long long)deferred, done_so_far);
    *run_has_ended = !result && db_failed_with(db, "FD001");
    db_rollback(db);
    return result || *run_has_ended;
}

bool chunk_dead_letter_stray(struct db *db, const struct chunk_header *chunk, struct text body,
                             const char *reason, bool *is_dead, struct error *err)
{
    if (!db_done(db_script(db, err, DB_BEGIN)))
        return false;
    CLEANUP(freep) char *storable = db_storable(db, reason);
    DB_RESULT result = db_query(db, err, "SELECT feedd.dead_letter_stray($1, $2, $3, $4, $5, $6) AS is_dead",
                                DB_INT(chunk->run.number), DB_INT(chunk->run.token), DB_INT(chunk->number),
                                DB_INT(chunk->row_count), DB_BYTES(body), DB_TEXT(storable));
    bool recorded = result && db_commit(db, err);
    *is_dead = recorded && db_bool(result, 0, "is_dead");
    db_rollback(db);
    return recorded;
}

struct resource *chunk_settings(struct db *db, const struct chunk_header *chunk, struct error *err)
{
    DB_RESULT result = db_query(
        db, err,
        "SELECT coalesce(min(settings), '') AS settings, min(resource) AS name, "
        "nullif(min(instance), '') AS instance FROM feedd.run JOIN feedd.run_plan USING (id) WHERE id = $1",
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

bool job_take_parked(struct db *db, const struct strings *queues, int64_t own_run, struct parked *parked,
                     struct error *err)
{
    CLEANUP(freep) char *list = db_text_array(queues);
    DB_RESULT result =
        db_query(db, err, "SELECT * FROM feedd.take_parked($1, $2)", DB_TEXT(list), DB_INT(own_run));
    if (!PQntuples(result))
        return result != NULL;
    parked->header = (struct chunk_header){
        .run = { db_int(result, 0, "run"), (uint64_t)db_int(result, 0, "token") },
        .number = (uint32_t)db_int(result, 0, "number"),
    };
    parked->queue = own_run ? NOT_FOUND : strings_find(queues, db_string(result, 0, "queue"));
    PIECE sql = string_format("COPY (SELECT body FROM feedd.chunk WHERE (run, kind, number) = (%lld, "
                              "'chunk', %u)) TO STDOUT (FORMAT binary)",
                              (long long)parked->header.run.number, parked->header.number);
    if (parked->header.number && !db_copy_out(db, sql, keep_body, &parked->body, err))
        return false;
    /* A chunk has lost its body if someone else has just applied it. */
    if (parked->body.length || !parked->header.number)
        parked->kind = db_string_copy(result, 0, "kind");
    return true;
}

void parked_free(struct parked *parked)
{
    free(parked->kind);
    buffer_free(&parked->body);
}

#include "common/ledger/run.h"

#include "common/ledger/schema.h"
#include "common/pg/column.h"

static const char plan_sql[] = {
#include "common/ledger/plan.sql.inc"
};

bool runs_begin_starting(struct db *db, uint64_t batch, int64_t heartbeat_ms, struct error *err)
{
    /* Under the lock, runs are visible before the next one has its number. */
    return db_done(db_script(
               db, err,
               DB_BEGIN "; SELECT feedd.commit_durably(), pg_advisory_xact_lock(feedd.lock_key('start'))")) &&
           lease_take(db, batch, heartbeat_ms, err);
}

char *runs_find_strangers(struct db *db, const struct resources *configured, struct error *err)
{
    CLEANUP(strings_free) struct strings labels = { 0 };
    for (size_t i = 0; i < configured->count; i++)
        *APPEND(labels.items, labels.count) = resource_label(&configured->items[i]);
    PIECE list = db_text_array(&labels);
    DB_RESULT result = db_query(
        db, err,
        "SELECT ARRAY(SELECT id FROM feedd.run WHERE (finished_at IS NULL OR status = 'held' OR dead > 0) "
        "AND concat_ws('/', resource, nullif(instance, '')) <> ALL ($1)) AS strangers",
        DB_TEXT(list));
    return result ? db_string_copy(result, 0, "strangers") : NULL;
}

bool run_start(struct db *db, const struct run_start *start, struct run_id *run, struct error *err)
{
    const struct resource *resource = start->resource;
    PIECE after = db_text_array(&start->after);
    PIECE parent_tables = db_text_array(&start->parent_tables);
    PIECE source = db_storable(db, start->source);
    PIECE owner = db_text_array(&start->owner);
    PIECE rewrites = start->rewrites ? db_text_array(start->rewrites) : NULL;
    return db_take_int(
        db_query(
            db, err,
            "INSERT INTO feedd.run (token, batch, resource, instance, after, parents, deletes, deletes_last, "
            "  queue, source, target, strangers, notifies, owner, rewrites, inserts, awaits_siblings, "
            "recurs, "
            "  has_successor, follows) "
            "VALUES ($1, $2, $3, $4, $5, feedd.find_parents($2, $3, $4, $5, $6), $7, $8, $9, $10, $11, $12, "
            "$13, "
            "  jsonb_object($14), $15, $16, $17, $18, $19, feedd.find_earlier($4, $11, jsonb_object($14), "
            "$12)) "
            "ON CONFLICT (token) DO UPDATE SET progress_at = now() RETURNING id",
            DB_INT(run->token), DB_INT(start->batch), DB_TEXT(resource->name),
            DB_TEXT(resource->instance ?: ""), DB_TEXT(after), DB_TEXT(parent_tables),
            DB_BOOL(resource->missing.action == MISSING_DELETE), DB_BOOL(start->deletes_last),
            DB_TEXT(start->direct ? NULL : resource->queue), DB_TEXT(source), DB_TEXT(start->target),
            DB_TEXT(start->strangers), DB_BOOL(resource->notify_url), DB_TEXT(owner), DB_TEXT(rewrites),
            DB_BOOL(resource->mode != MODE_UPDATE), DB_BOOL(start->awaits_siblings), DB_BOOL(resource->queue),
            DB_BOOL(start->has_successor)),
        &run->number);
}

bool run_resume(struct db *db, const struct run_start *start, struct run_id *run, bool *is_done,
                struct error *err)
{
    const struct resource *resource = start->resource;
    DB_RESULT result = db_query(
        db, err,
        "SELECT id, feedd.resume(id, $4) FROM feedd.run WHERE batch = $1 AND resource = $2 AND instance = $3",
        DB_INT(start->batch), DB_TEXT(resource->name), DB_TEXT(resource->instance ?: ""), DB_INT(run->token));
    if (!PQntuples(result))
        return result && fail(err, ERROR_FAILED, "its run is no longer in the ledger");
    run->number = db_int(result, 0, "id");
    *is_done = !db_bool(result, 0, "resume");
    return true;
}

bool run_table_is_settled(struct db *db, struct run_id run, const struct strings *looked_up, bool *settled,
                          struct error *err)
{
    PIECE list = db_text_array(looked_up);
    DB_RESULT result =
        db_query(db, err,
                 "SELECT FROM feedd.run r WHERE id = $1 AND (NOT EXISTS (SELECT FROM feedd.run "
                 "WHERE finished_at IS NULL AND id < $1) OR NOT feedd.is_unsettled(r, $2))",
                 DB_INT(run.number), DB_TEXT(list));
    *settled = PQntuples(result) == 1;
    return result != NULL;
}

bool run_begin_plan(struct db *db, struct run_id run, bool *needed, struct error *err)
{
    DB_RESULT result = db_script(db, err,
                                 DB_BEGIN "; SELECT feedd.commit_durably() FROM feedd.run "
                                          "WHERE id = %lld AND status = 'reading' FOR UPDATE",
                                 (long long)run.number);
    *needed = PQntuples(result) == 1;
    if (!*needed)
        db_rollback(db);
    return result != NULL;
}

bool run_commit_plan(struct db *db, struct run_id run, const struct run_plan *plan, struct error *err)
{
    CLEANUP(freep) char *settings = resource_print(plan->resource);
    CLEANUP(freep) char *field_list = db_text_array(plan->fields);
    CLEANUP(freep) char *names = db_text_array(plan->unmatched);
    CLEANUP(freep) char *unmatched = db_storable(db, names);
    PIECE rewrites = db_text_array(plan->rewrites);
    PIECE filled = plan->filled ? db_text_array(plan->filled) : NULL;
    PIECE neighbours = db_text_array(plan->neighbours);
    PIECE conflict_list = db_text_array(plan->conflict_sample);
    PIECE conflict_sample = db_storable(db, conflict_list);
    const struct counts *counts = &plan->counts;
    const struct removals *removals = plan->removals ? plan->removals : &(struct removals){ 0 };
    return db_done(db_query(db, err, plan_sql, DB_INT(run.number), DB_INT(CHUNK_FORMAT), DB_TEXT(settings),
                            DB_TEXT(field_list), DB_TEXT(unmatched), DB_TEXT(filled), DB_INT(plan->conflicts),
                            DB_TEXT(conflict_sample), DB_BOOL(plan->removals),
                            DB_BOOL(plan->has_same_constants), DB_BOOL(removals->is_listed),
                            DB_BOOL(removals->has_keyless_rejects), DB_TEXT(neighbours),
                            DB_INT(removals->owned), DB_INT(removals->missing), DB_INT(removals->blocks),
                            DB_TEXT(rewrites), DB_BOOL(plan->may_insert), DB_INT(plan->max_rejects),
                            DB_INT(plan->sent), DB_INT(counts->read), DB_INT(counts->unchanged),
                            DB_INT(counts->superseded), DB_INT(counts->skipped), DB_INT(counts->rejected))) &&
           db_done(db_query(db, err,
                            "SELECT feedd.void_held(r), feedd.settle(r) FROM feedd.run r WHERE id = $1",
                            DB_INT(run.number))) &&
           db_commit(db, err);
}

bool run_check_rejects(struct db *db, const struct resource *resource, const struct counts *counts,
                       struct error *err)
{
    DB_RESULT result = db_query(db, err, too_many_rejects_sql, DB_TEXT(NULL), DB_INT(counts->read),
                                DB_INT(counts->superseded), DB_INT(counts->rejected),
                                DB_INT(amount_of(resource->max_rejects, counts->read)));
    return result &&
           (!db_string(result, 0, "why") || fail(err, ERROR_FAILED, "%s", db_string(result, 0, "why")));
}

bool run_published(struct db *db, struct run_id run, uint32_t chunks, struct error *err)
{
    return db_done(db_query(db, err,
                            "UPDATE feedd.run SET chunks = $2, progress_at = now() WHERE id = $1 "
                            "RETURNING feedd.commit_durably()",
                            DB_INT(run.number), DB_INT(chunks)));
}

bool run_end(struct db *db, int64_t run, const char *status, const char *why, bool *ended, struct error *err)
{
    CLEANUP(freep) char *storable = db_storable(db, why);
    DB_RESULT result = db_query(db, err, "SELECT feedd.end_run($1, $2, $3) AS ended", DB_INT(run),
                                DB_TEXT(status), DB_TEXT(storable));
    if (result && ended)
        *ended = db_bool(result, 0, "ended");
    return result != NULL;
}

bool runs_prune(struct db *db, int64_t retention_ms, const char *resource, int64_t *count, struct error *err)
{
    return db_take_int(db_query(db, err, "SELECT feedd.prune($1::bigint * interval '1 ms', $2)",
                                DB_INT(retention_ms), DB_TEXT(resource)),
                       count);
}

bool run_reopen(struct db *db, struct run_id *run, char **queue, struct error *err)
{
    DB_RESULT result = db_script(
        db, err, DB_BEGIN "; SELECT feedd.retry(id) AS refusal, token, queue FROM feedd.run WHERE id = %lld",
        (long long)run->number);
    if (!result)
        return false;
    if (!PQntuples(result) || db_string(result, 0, "refusal"))
        return fail(err, ERROR_FAILED, "run %lld cannot be retried: %s", (long long)run->number,
                    PQntuples(result) ? db_string(result, 0, "refusal") : "it has been pruned");
    run->token = (uint64_t)db_int(result, 0, "token");
    *queue = db_string_copy(result, 0, "queue");
    return true;
}

PGresult *runs_recent(struct db *db, int count, struct error *err)
{
    return db_script(db, err,
                     "(SELECT id FROM feedd.run WHERE kind <> 'dry_run' ORDER BY id DESC LIMIT %d) "
                     "UNION SELECT id FROM feedd.run WHERE finished_at IS NULL ORDER BY id DESC",
                     count);
}

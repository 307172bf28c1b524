#include "common/ledger/run.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Names the set of processes whose ids this one can see: this boot, and its PID namespace. "" if unknown. */
static char *process_realm(void)
{
    char boot[40] = "";
    struct stat space;
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool known = file && fscanf(file, "%36s", boot) == 1 && stat("/proc/self/ns/pid", &space) == 0;
    if (file)
        fclose(file);
    return known ? string_format("%s/%llu/", boot, (unsigned long long)space.st_ino) : string_copy("");
}

bool run_start(struct db *db, const struct run_start *start, struct run_id *run, struct error *err)
{
    const struct resource *resource = start->resource;
    CLEANUP(freep) char *realm = process_realm();
    CLEANUP(freep) char *owner = string_format("%s%d", realm, getpid());
    CLEANUP(freep) char *after = db_text_array(&resource->after);
    CLEANUP(freep) char *source = db_storable(db, start->source);
    /* Under the lock, a run is visible before the next one has its number. */
    DB_RESULT result = db_query(
        db, err,
        "INSERT INTO feedd.run (token, resource, after, queue, source, target, format, owner, lease) "
        "SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9::bigint * interval '1 ms' "
        "FROM (SELECT feedd.commit_durably(), pg_advisory_xact_lock(feedd.lock_key('start')) OFFSET 0) "
        "locked "
        "ON CONFLICT (token) DO UPDATE SET renewed_at = now() RETURNING id",
        DB_INT(run->token), DB_TEXT(resource->name), DB_TEXT(after),
        DB_TEXT(start->direct ? NULL : resource->queue), DB_TEXT(source), DB_TEXT(start->table),
        DB_INT(CHUNK_FORMAT), DB_TEXT(owner), DB_INT(LEASE_HEARTBEATS * start->heartbeat_ms));
    if (result)
        run->number = db_int(result, 0, "id");
    return result != NULL;
}

bool runs_expire(struct db *db, struct error *err)
{
    CLEANUP(freep) char *realm = process_realm();
    DB_RESULT local =
        db_query(db, err,
                 "SELECT id, substr(owner, length($1) + 1) AS pid FROM feedd.run "
                 "WHERE finished_at IS NULL AND chunks IS NULL AND $1 <> '' AND starts_with(owner, $1)",
                 DB_TEXT(realm));
    for (int i = 0; i < PQntuples(local); i++) {
        /* It may have finished publishing just before it went. */
        if (kill((pid_t)db_int(local, i, "pid"), 0) != 0 && errno == ESRCH &&
            !db_done(db_query(db, err, "UPDATE feedd.run SET lease = '-1 s' WHERE id = $1",
                              DB_INT(db_int(local, i, "id")))))
            return false;
    }
    return local && db_done(db_script(db, err, "SELECT feedd.expire()"));
}

bool run_renew(struct db *db, struct run_id run, bool *ended, struct error *err)
{
    /* Waits its turn for the row: busy consumers hold it nearly always, and skipping would let the lease
     * lapse. */
    DB_RESULT result =
        db_query(db, err,
                 "WITH renewed AS (UPDATE feedd.run SET renewed_at = clock_timestamp() "
                 "                 WHERE id = $1 AND finished_at IS NULL) "
                 "SELECT FROM feedd.run WHERE id = $1 AND status NOT IN ('failed', 'cancelled')",
                 DB_INT(run.number));
    *ended = result && PQntuples(result) == 0;
    return result != NULL;
}

bool run_table_is_settled(struct db *db, struct run_id run, bool *settled, struct error *err)
{
    DB_RESULT result = db_query(db, err,
                                "SELECT feedd.blocker(r) IS NULL AND NOT EXISTS (SELECT FROM feedd.run "
                                "  WHERE finished_at IS NULL AND id < r.id AND target = r.target) AS settled "
                                "FROM feedd.run r WHERE id = $1",
                                DB_INT(run.number));
    *settled = PQntuples(result) == 1 && db_bool(result, 0, "settled");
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
    CLEANUP(freep) char *settings = resource_print(plan->mapping->resource);
    CLEANUP(freep) char *field_list = db_text_array(&plan->mapping->fields);
    CLEANUP(freep) char *names = db_text_array(plan->unmatched);
    CLEANUP(freep) char *unmatched = db_storable(db, names);
    const struct counts *counts = &plan->counts;
    return db_done(db_query(
               db, err,
               "UPDATE feedd.run SET status = 'queued', settings = $2, fields = $3, unmatched = $4, "
               "  max_rejects = nullif(greatest($5::bigint, -1), -1), sent = $6, read = $7, unchanged = $8, "
               "  superseded = $9, skipped = $10, rejected = $11, renewed_at = clock_timestamp(), "
               "  progress_at = clock_timestamp() "
               "WHERE id = $1",
               DB_INT(run.number), DB_TEXT(settings), DB_TEXT(field_list), DB_TEXT(unmatched),
               DB_INT(plan->max_rejects), DB_INT(plan->sent), DB_INT(counts->read), DB_INT(counts->unchanged),
               DB_INT(counts->superseded), DB_INT(counts->skipped), DB_INT(counts->rejected))) &&
           db_done(db_query(db, err, "SELECT feedd.settle(r) FROM feedd.run r WHERE id = $1",
                            DB_INT(run.number))) &&
           db_commit(db, err);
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
    DB_RESULT result = db_query(db, err, "SELECT feedd.prune($1::bigint * interval '1 ms', $2) AS count",
                                DB_INT(retention_ms), DB_TEXT(resource));
    if (result)
        *count = db_int(result, 0, "count");
    return result != NULL;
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
                     "(SELECT id FROM feedd.run ORDER BY id DESC LIMIT %d) "
                     "UNION SELECT id FROM feedd.run WHERE finished_at IS NULL ORDER BY id DESC",
                     count);
}

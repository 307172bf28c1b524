#include "common/apply/actions.h"

#include "common/apply/apply.h"
#include "common/apply/strays.h"
#include "common/base/log.h"
#include "common/config/inspector.h"
#include "common/ledger/removals.h"
#include "common/ledger/requests.h"
#include "common/ledger/run.h"
#include "common/report/summary.h"

bool action_approve(const struct config *config, struct db *db, int64_t run, struct error *err)
{
    uint64_t batch = 0;
    bool is_direct = false;
    arc4random_buf(&batch, sizeof batch);
    if (!removals_approve(db, run, batch, config->broker.heartbeat_ms, &is_direct, err))
        return false;
    if (!is_direct)
        return true;
    CLEANUP(lease_stopp) struct lease *lease = lease_start(config, batch, NULL, NULL, err);
    struct retry retry = { .limit_ms = config->give_up_ms, .waiter.tick = stop_tick };
    return lease && apply_parked_jobs(&(struct applier_settings){ db, config->max_attempts, .retry = retry },
                                      run, err);
}

bool action_cancel(const struct config *config, struct db *db, int64_t run, struct error *err)
{
    (void)config;
    CLEANUP(summary_free) struct summary summary = { 0 };
    bool ended = false;
    if (!run_end(db, run, "cancelled", "cancelled on request", &ended, err) ||
        !summary_load(db, run, &summary, err))
        return false;
    return ended || (summary.is_dry_run ? fail(err, ERROR_FAILED, "run %lld is a dry run, and writes nothing",
                                               (long long)run)
                                        : fail(err, ERROR_FAILED, "run %lld has already ended: it is %s",
                                               (long long)run, summary.status));
}

bool action_cancel_batch(const struct config *config, struct db *db, int64_t run, struct error *err)
{
    (void)config;
    return request_cancel(db, run, err);
}

/* A run whose chunks have all gone to a consumer of another database may have no consumer to notice that. */
static void look_for_strays(const struct config *config, struct db *db, int64_t run)
{
    struct error err;
    DB_RESULT lacking = db_query(
        db, &err,
        "SELECT queue FROM feedd.run WHERE id = $1 AND id IN (SELECT feedd.lacking_chunks(queue, '0'))",
        DB_INT(run));
    if (!PQntuples(lacking))
        return;
    CLEANUP(inspector_closep) struct inspector *inspector = config_inspector(config, &err);
    if (!inspector || !strays_record(inspector, db, db_string(lacking, 0, "queue"), &err))
        log_warning("cannot look for its dead letters: %s", err.message);
}

/* A retry works from the ledger's copies. Those in the error queue would only look like unfinished work. */
static bool discard_dead_letters(const struct config *config, const char *queue, struct run_id run,
                                 struct error *err)
{
    CLEANUP(freep) char *error_queue = string_format("%s" ERROR_QUEUE_SUFFIX, queue);
    CLEANUP(freep) char *prefix = chunk_id_prefix(run);
    CLEANUP(inspector_closep) struct inspector *inspector = config_inspector(config, err);
    return inspector && inspector_discard(inspector, error_queue, prefix, err);
}

bool action_retry(const struct config *config, struct db *db, int64_t number, struct error *err)
{
    struct run_id run = { .number = number };
    CLEANUP(summary_free) struct summary summary = { 0 };
    CLEANUP(freep) char *queue = NULL;
    look_for_strays(config, db, number);
    if (!summary_load(db, number, &summary, err) || !run_reopen(db, &run, &queue, err))
        return false;
    /* After the commit, a chunk might fail again and have its new dead letter discarded too. */
    if (!discard_dead_letters(config, queue, run, err))
        log_warning("its old dead letters stay in %s" ERROR_QUEUE_SUFFIX ": %s", queue, err->message);
    return db_commit(db, err);
}

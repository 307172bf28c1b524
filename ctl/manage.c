/* The commands that change the ledger. */
#include "common/apply/approve.h"
#include "common/base/log.h"
#include "common/ledger/run.h"
#include "common/ledger/schema.h"
#include "common/ledger/summary.h"
#include "ctl/command.h"

bool migrate_schema(const struct request *request, struct error *err)
{
    if (!schema_migrate(request->db, err))
        return false;
    printf("The schema feedd is at version %d.\n", SCHEMA_VERSION);
    return true;
}

bool prune_runs(const struct request *request, struct error *err)
{
    int64_t count = 0;
    if (!runs_prune(request->db, request->config->retention_ms, NULL, &count, err))
        return false;
    if (log_is_verbose())
        printf("Runs forgotten: %lld.\n", (long long)count);
    return true;
}

bool cancel_run(const struct request *request, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    bool ended = false;
    if (!run_end(request->db, request->run, "cancelled", "cancelled with feeddctl", &ended, err) ||
        !summary_load(request->db, request->run, &summary, err))
        return false;
    if (!ended)
        return fail(err, ERROR_FAILED, "run %lld has already ended: it is %s", (long long)summary.run,
                    summary.status);
    summary_print(&summary, false);
    return true;
}

bool approve_run(const struct request *request, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    if (!approve_removals(request->config, request->db, request->run, err) ||
        !summary_load(request->db, request->run, &summary, err))
        return false;
    summary_print(&summary, false);
    if (!summary.finished_at)
        printf("Consumers will remove the rows; follow it with feeddctl status %lld --watch.\n",
               (long long)summary.run);
    return !summary.error || fail(err, ERROR_FAILED, "%s", summary.error);
}

/* The ledger has its own copies, so these only have to stop looking like work to do. */
static bool discard_dead_letters(const struct config *config, const char *queue, struct run_id run,
                                 struct error *err)
{
    CLEANUP(freep) char *error_queue = string_format("%s" ERROR_QUEUE_SUFFIX, queue);
    CLEANUP(freep) char *prefix = chunk_id_prefix(run);
    CLEANUP(inspector_closep)
    struct inspector *inspector =
        config_require_broker(config, err) ? inspector_open(&config->broker, err) : NULL;
    return inspector && inspector_discard(inspector, error_queue, prefix, err);
}

bool retry_run(const struct request *request, struct error *err)
{
    struct run_id run = { .number = request->run };
    CLEANUP(summary_free) struct summary summary = { 0 };
    CLEANUP(freep) char *queue = NULL;
    if (!summary_load(request->db, run.number, &summary, err) || !run_reopen(request->db, &run, &queue, err))
        return false;
    /* Before the commit, lest a chunk that fails again lose its new dead letter too. */
    if (!discard_dead_letters(request->config, queue, run, err))
        log_warning("its old dead letters stay in %s" ERROR_QUEUE_SUFFIX ": %s", queue, err->message);
    if (!db_commit(request->db, err))
        return false;
    printf("Run %lld is open again, and consumers will apply what is left; follow it with feeddctl status "
           "%lld --watch.\n",
           (long long)run.number, (long long)run.number);
    return true;
}

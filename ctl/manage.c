/* The commands that change the ledger. */
#include "common/base/log.h"
#include "common/ledger/run.h"
#include "common/ledger/schema.h"
#include "common/report/summary.h"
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

bool act_on_run(const struct request *request, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    if (!request->action(request->config, request->db, request->run, err) ||
        !summary_load(request->db, request->run, &summary, err))
        return false;
    summary_print(&summary, false);
    if (!summary.finished_at)
        printf("Consumers will do what is left; follow it with feeddctl status %lld --watch.\n",
               (long long)summary.run);
    if (summary_is(&summary, "held"))
        *request->status = EXIT_HELD;
    return !summary_is(&summary, "failed") || fail(err, ERROR_FAILED, "%s", summary.error);
}

#include "common/apply/approve.h"

#include "common/apply/apply.h"
#include "common/ledger/lease.h"
#include "common/ledger/removals.h"

bool approve_removals(const struct config *config, struct db *db, int64_t run, struct error *err)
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
    CLEANUP(applier_freep)
    struct applier *applier =
        applier_new(&(struct applier_settings){ db, config->max_attempts, .retry = retry });
    for (bool found = lease != NULL; found;)
        if (!applier_take_parked(applier, run, &found, err))
            return false;
    return lease != NULL;
}

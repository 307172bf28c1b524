/* The job of a run's removals: it joins what the ledger knows of them to the code that makes them. */
#include "common/apply/job.h"
#include "common/ledger/removals.h"

bool list_missing_keys(const struct target *target, struct db *db, struct removals *listed, struct error *err)
{
    bool is_claimed = false;
    listed->run = target->run.number;
    if (missing_removes(&target->mapping->resource->missing) &&
        !removals_claim_list(db, listed->run, &is_claimed, err))
        return false;
    return !is_claimed || (removals_load(db, listed, err) && removals_list(db, target->mapping, listed, err));
}

bool apply_removals(const struct target *target, struct db *db, const struct job *job,
                    struct job_result *result, struct error *err)
{
    (void)job, (void)result;
    CLEANUP(removals_free) struct removals removals = { 0 };
    /* A run that had no chunk to send has listed nothing yet. */
    return list_missing_keys(target, db, &removals, err) &&
           (removals.is_listed || removals_load(db, &removals, err)) &&
           removals_apply(db, target->mapping, &removals, err) &&
           (!removals.is_listed || removals_record_list(db, &removals, err)) &&
           removals_record(db, &removals, err);
}

/* The job of a run's removals: it joins what the ledger knows of them to the code that makes them. */
#include "common/apply/rows.h"
#include "common/ledger/removals.h"

bool land_list_missing(const struct target *target, struct db *db, struct removals *listed, struct error *err)
{
    bool is_claimed = false;
    listed->run = target->run.number;
    if (missing_removes(&target->mapping->resource->missing) &&
        !removals_claim_list(db, listed->run, &is_claimed, err))
        return false;
    return !is_claimed || (removals_load(db, listed, err) && removals_list(db, target->mapping, listed, err));
}

bool land_removals(const struct target *target, struct db *db, struct error *err)
{
    CLEANUP(removals_free) struct removals removals = { 0 };
    /* A run that had no chunk to send has listed nothing yet. */
    return land_list_missing(target, db, &removals, err) &&
           (removals.is_listed || removals_load(db, &removals, err)) &&
           removals_apply(db, target->mapping, &removals, err) &&
           (!removals.is_listed || removals_record_list(db, &removals, err)) &&
           removals_record(db, &removals, err);
}

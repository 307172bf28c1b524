/* The jobs that follow a run's rows where `missing` is set: one survey, and then the removals. */
#include "common/apply/land.h"
#include "common/ledger/removals.h"
#include "common/removal/remove.h"

/* Where a table refers to itself, one job takes all the blocks: a parent can go only after its children. */
static bool is_one_job(const struct mapping *mapping)
{
    return mapping->table->refers_to_itself && !mapping->resource->missing.column;
}

bool land_survey(const struct target *target, struct db *db, struct error *err)
{
    struct removals removals = { .run = target->run.number };
    CLEANUP(strings_free) struct strings sample = { 0 };
    bool booked = removals_load(db, &removals, err) && removals_survey(db, target->mapping, &removals, err) &&
                  (!removals.hold || removals_sample(db, target->mapping, removals.run, 0, KEYS_PER_BLOCK - 1,
                                                     &sample, &(int64_t){ 0 }, err)) &&
                  removals_book_survey(db, &removals,
                                       is_one_job(target->mapping) && removals.blocks ? 1 : removals.blocks,
                                       &sample, err);
    free(removals.hold);
    return booked;
}

bool land_removals(const struct target *target, struct db *db, uint32_t job, struct error *err)
{
    struct removals removals = { .run = target->run.number };
    if (!removals_load(db, &removals, err))
        return false;
    int64_t from = (int64_t)(job - FIRST_REMOVAL) * KEYS_PER_BLOCK, removed = 0, left = 0;
    int64_t to = (is_one_job(target->mapping) ? removals.blocks * KEYS_PER_BLOCK : from + KEYS_PER_BLOCK) - 1;
    CLEANUP(strings_free) struct strings sample = { 0 };
    return remove_rows(db, target->mapping, removals.run, from, to, &removed, err) &&
           (removed > to - from ||
            removals_sample(db, target->mapping, removals.run, from, to, &sample, &left, err)) &&
           removals_book(db, removals.run, removed, left, &sample, err);
}

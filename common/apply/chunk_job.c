#include "common/apply/job_writer.h"
#include "common/ledger/removals.h"

bool apply_chunk(const struct target *target, struct db *db, const struct job *job, struct job_result *result,
                 struct error *err)
{
    CLEANUP(job_writer_free) struct job_writer writer = job_writer_start(target, db, CONFLICTS_ARE_DEFERRED);
    CLEANUP(removals_free) struct removals listed = { 0 };
    writer.loop.rowset.number = job->header.number;
    if (!list_missing_keys(target, db, &listed, err) || !write_loop_chunk(&writer.loop, job->body, err) ||
        (listed.is_listed && !removals_record_list(db, &listed, err)))
        return false;
    *result = (struct job_result){ writer.loop.outcome.counts, writer.deferred_count };
    return true;
}

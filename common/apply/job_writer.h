/* The write loop of a job: it stores rejected rows in the ledger, and deals with rows that are in conflict.
 */
#pragma once

#include "common/apply/job.h"
#include "common/write/write_loop.h"

struct job_writer {
    struct write_loop loop; /* first, so that its callbacks find the rest */
    int64_t run;
    enum conflicts { CONFLICTS_ARE_DEFERRED, CONFLICTS_STAY_DEFERRED, CONFLICTS_ARE_REJECTED } conflicts;
    struct rejects rejects;
    struct buffer deferred;
    struct buffer stuck; /* the ordinals of the rows that stay deferred, with commas between them */
    int64_t deferred_count;
};

struct job_writer job_writer_start(const struct target *target, struct db *db, enum conflicts conflicts);
void job_writer_free(struct job_writer *writer);

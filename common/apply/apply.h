/*
 * Takes a job to its end, for a consumer or for --direct: it is applied exactly once, parked, dropped or
 * dead-lettered. An applier belongs to one thread, and borrows all that its settings point to.
 */
#pragma once

#include "common/apply/job.h"
#include "common/write/plugin/loader.h"

struct applier_settings {
    struct db *db;
    int64_t max_attempts;
    struct plugins *plugins;
    struct retry retry; /* how to wait out an outage */
    /* Must not return true before the broker has confirmed it. NULL where there is no broker. */
    bool (*dead_letter)(void *context, struct text body, const char *reason, struct error *err);
    void *context;
};

struct applier;

struct applier *applier_new(const struct applier_settings *settings);
void applier_free(struct applier *applier);
DEFINE_CLEANUP(struct applier *, applier_free)

enum job_end {
    JOB_APPLIED,
    JOB_SET_ASIDE, /* parked, dropped or dead-lettered: the ledger has all that is needed */
    JOB_UNKNOWN,   /* not of any run in this database; `err` says so */
    JOB_ABANDONED, /* stopped, or tired of an outage; `err` says which */
};

MUST_CHECK enum job_end applier_run(struct applier *applier, const struct job *job, struct error *err);

/* Borrows the parked job's body. */
struct job job_from_parked(const struct parked *parked);

/* For a process that applies its runs itself: applies the parked jobs whose turn has come. See
 * job_take_parked. */
MUST_CHECK bool apply_parked_jobs(const struct applier_settings *settings, int64_t own_run,
                                  struct error *err);

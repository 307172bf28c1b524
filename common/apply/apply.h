/* Sees a chunk through, for a consumer or --direct: applied once, parked, dropped or dead-lettered. */
#pragma once

#include "common/ledger/chunks.h"
#include "common/write/plugin/loader.h"

struct job {
    struct chunk_header header;
    struct text body;  /* absent for the last pass and the last phase */
    bool tried_before; /* perhaps: so this try is counted, in case it is the chunk that kills consumers */
};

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

/* Borrows the parked chunk's body. */
struct job job_from_parked(const struct parked *parked);

/* For a process that applies its runs itself: does one of their parked jobs, if one's turn has come. */
MUST_CHECK bool applier_take_parked(struct applier *applier, int64_t own_run, bool *found, struct error *err);

/* One request for runs, as it is kept in the state folder until its runs need the service no more. */
#pragma once

#include "producer/service/state.h"

#define JOB_SUFFIX ".job"
#define UPLOAD_PREFIX "upload-"

struct job {
    char *format, *batch; /* the second is its token, in decimal */
    char *resource, *group, *instance;
    char *upload, *url, *label; /* the first is a name in the state folder */
    bool partial, dry_run;

    char *path;
    bool is_refused; /* its runs, if it has any, are only to be ended */
    struct job *next;
};

/* With a new token. */
struct job *job_new(void);
void job_free(struct job *job);
DEFINE_CLEANUP(struct job *, job_free)

uint64_t job_batch(const struct job *job);

/* Under a name that sorts after those stored before. */
MUST_CHECK bool job_store(struct job *job, const char *folder, struct error *err);
struct job *job_load(const char *path, struct error *err);

/* Deletes its files. */
void job_discard(const struct job *job, const char *folder);

/* What the pipeline needs of a job. A zeroed one is ready. */
struct assignment {
    struct selection selection;
    struct import_options options;
    char *file;
};

/* An unknown name is an ERROR_CONFIG. */
MUST_CHECK bool job_assign(const struct job *job, const struct service *service, const struct config *config,
                           struct assignment *assignment, struct error *err);
void assignment_free(struct assignment *assignment);

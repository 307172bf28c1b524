/*
 * One request for runs. It is stored in the state folder before it is answered, and stays there until its
 * runs need the service no more, so that a restarted service takes it up. It owns its strings.
 */
#pragma once

#include "producer/service/state.h"

#define SUBMISSION_SUFFIX ".job"
#define UPLOAD_PREFIX "upload-"

struct submission {
    char *format, *batch; /* the second is its token, in decimal */
    char *resource, *group, *instance;
    char *upload, *url, *label; /* the first is a name in the state folder */
    bool partial, dry_run;

    char *path;
    bool is_refused; /* its runs, if it has any, are only to be ended */
    struct submission *next;
};

/* With a new token. */
struct submission *submission_new(void);
void submission_free(struct submission *submission);
DEFINE_CLEANUP(struct submission *, submission_free)

uint64_t submission_batch(const struct submission *submission);

/* Under a name that sorts after those stored before. */
MUST_CHECK bool submission_store(struct submission *submission, const char *folder, struct error *err);
struct submission *submission_load(const char *path, struct error *err);

/* Deletes its files. */
void submission_discard(const struct submission *submission, const char *folder);

/* A submission as import_all takes it. A zeroed one is ready. */
struct assignment {
    struct selection selection;
    struct import_options options;
    char *file;
};

/* An unknown name is an ERROR_CONFIG. */
MUST_CHECK bool submission_assign(const struct submission *submission, const struct service *service,
                                  const struct config *config, struct assignment *assignment,
                                  struct error *err);
void assignment_free(struct assignment *assignment);

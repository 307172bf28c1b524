/* Runs the jobs in the order of their runs' numbers, a few feeds at a time. */
#pragma once

#include "producer/service/job.h"

enum { MOST_WAITING_JOBS = 1000 };

/* With the jobs that an earlier process has left. None starts before jobs_tend. */
struct jobs *jobs_new(struct service *service, struct error *err);

/* Takes the job, stores it and numbers its runs, from `*first`. After a failure its files are gone. */
MUST_CHECK bool jobs_submit(struct jobs *jobs, struct job *job, bool is_batch, const char *ref,
                            int64_t *first, struct error *err);

size_t jobs_waiting(struct jobs *jobs);

/* Starts those whose turn has come, and keeps the others' runs alive. */
void jobs_tend(struct jobs *jobs, struct db *db);

/* Waits for those at work, which a signal has stopped. */
void jobs_free(struct jobs *jobs);

/*
 * Runs the submissions in the order of their runs' numbers, a few feeds at a time, each on a thread of its
 * own. Any thread may submit. The main thread makes, tends and frees the scheduler.
 */
#pragma once

#include "producer/service/submission.h"

enum { MOST_WAITING_SUBMISSIONS = 1000 };

/* With the submissions that an earlier process has left. None starts before scheduler_tend. */
struct scheduler *scheduler_new(struct service *service, struct error *err);

/* Takes the submission, stores it and numbers its runs, from `*first`. After a failure its files are gone. */
MUST_CHECK bool scheduler_submit(struct scheduler *scheduler, struct submission *submission, bool is_batch,
                                 const char *ref, int64_t *first, struct error *err);

size_t scheduler_waiting(struct scheduler *scheduler);

/* Starts those whose turn has come, and keeps the others' runs alive. */
void scheduler_tend(struct scheduler *scheduler, struct db *db);

/* Call it once a signal has asked all threads to stop: it waits for them. */
void scheduler_free(struct scheduler *scheduler);

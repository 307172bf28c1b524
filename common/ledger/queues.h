/* What the open runs expect of the broker's queues. queues.sql has the rules. */
#pragma once

#include "common/pg/db.h"

struct queue_runs {
    bool open;         /* some run has not ended */
    bool active;       /* and has work that the queue does not show */
    bool lacks_chunks; /* some run expects chunks, and has had none for a while */
};

/* Fills an element of `runs` for each queue. */
MUST_CHECK bool queues_poll(struct db *db, const struct strings *queues, struct queue_runs *runs,
                            bool *anyone_busy, struct error *err);

/* Fails the queue's runs that have lacked chunks for `quiet_ms`, and counts them. */
MUST_CHECK bool queue_declare_lost(struct db *db, const char *queue, int64_t quiet_ms, int64_t *runs,
                                   struct error *err);

/* These add to `found`: the queues that have an open run, and those with a run that one in `queues` waits
 * for, directly or not. */
MUST_CHECK bool queues_open(struct db *db, struct strings *found, struct error *err);
MUST_CHECK bool queues_awaited(struct db *db, const struct strings *queues, struct strings *found,
                               struct error *err);

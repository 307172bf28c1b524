/* What a consumer does between chunks: it ends runs that nobody else can, and notices when all is done. */
#pragma once

#include "common/amqp/broker.h"
#include "common/ledger/queues.h"

struct watch {
    struct db *db;
    struct subscription *subscription;
    const struct broker_settings *broker;
    const struct strings *queues;
    int64_t last_outage_ms, last_work_ms;
    struct queue_runs *runs;
    struct chunk_gap *gaps;
    bool any_open, any_active;
};

/* Call it with the members up to `queues` set. Those are borrowed. */
void watch_init(struct watch *watch);
void watch_free(struct watch *watch);

/* After an outage, others get time to come back before their runs are failed. */
void watch_note_outage(struct watch *watch);

/* Fails the runs whose producer has died or whose chunks are lost, and notes which queues have work. */
MUST_CHECK bool watch_runs(struct watch *watch, struct error *err);

/* Whether, as of the last watch_runs, no run has work for this consumer and no message waits. */
MUST_CHECK bool watch_is_empty(struct watch *watch, bool *empty, struct error *err);

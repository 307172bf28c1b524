/* Chunks that a consumer of another database has dead-lettered. It cannot tell their run, so others must. */
#pragma once

#include "common/amqp/broker.h"
#include "common/pg/db.h"

/* Records the chunks in the queue's ".error" queue that open runs still expect as their dead letters. */
MUST_CHECK bool strays_record(struct inspector *inspector, struct db *db, const char *queue,
                              struct error *err);

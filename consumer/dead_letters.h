/* Publishes to a queue's ".error" queue. While the broker takes nothing, dead letters wait in the ledger. */
#pragma once

#include "common/amqp/broker.h"
#include "consumer/messages/importer.h"

/* It is ready with its first three members set, which it borrows. */
struct dead_letters {
    const struct broker_settings *broker;
    struct db *db;
    struct waiter waiter;
    struct error refusal; /* the broker's last, which stands until `next_try_ms` */
    int64_t next_try_ms;
};

/* True once the broker has confirmed them. It does not wait out an alarm or an outage. */
MUST_CHECK bool dead_letters_publish(struct dead_letters *outbox, const char *queue,
                                     const struct dead_letter *letters, size_t count, struct error *err);

/* For messages of no run: true once the broker or else the ledger has them. */
MUST_CHECK bool dead_letters_send(struct dead_letters *outbox, const char *queue,
                                  const struct dead_letter *letters, size_t count, struct retry retry,
                                  struct error *err);

/* Publishes those that wait in the ledger, if the broker takes them now. */
MUST_CHECK bool dead_letters_catch_up(struct dead_letters *outbox, const struct strings *queues,
                                      struct error *err);

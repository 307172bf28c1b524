/* Messages that wait in feedd.parked_message: plain ones for the end of an outage, dead letters for the
 * broker. */
#pragma once

#include "common/pg/db.h"

enum message_kind { PLAIN_MESSAGES, DEAD_LETTER };

struct parked_message {
    int64_t id; /* 0: there is none */
    struct buffer body, reason;
};

void parked_message_free(struct parked_message *message);

/* Commits durably. `reason` makes it a dead letter. */
MUST_CHECK bool message_park(struct db *db, const char *queue, struct text body, const char *reason,
                             struct error *err);

/* Adds those of `queues` that have any to `found`. */
MUST_CHECK bool messages_find(struct db *db, const struct strings *queues, enum message_kind kind,
                              struct strings *found, struct error *err);

/*
 * Opens a transaction that removes the queue's oldest; the caller commits once it has applied or published
 * it. Dead letters that another consumer has in hand are passed over. Plain messages must keep their order,
 * so for them that is an ERROR_TRANSIENT.
 */
MUST_CHECK bool message_take(struct db *db, const char *queue, enum message_kind kind,
                             struct parked_message *message, struct error *err);

/* In that transaction: leaves some of the plain messages in their place. */
MUST_CHECK bool message_put_back(struct db *db, int64_t id, const char *queue, struct text rest,
                                 struct error *err);

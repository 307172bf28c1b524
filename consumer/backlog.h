/* A queue's plain messages that wait in the ledger. They are applied before any that come later. */
#pragma once

#include "common/apply/poison.h"
#include "consumer/dead_letters.h"

/* What it takes to apply plain messages, all borrowed. `*rows` counts those that are applied. */
struct message_context {
    const struct config *config;
    struct db *db;
    struct dead_letters *dead_letters;
    struct retry retry;
    uint64_t *rows;
};

/* It is ready once its importer is, with the rest zeroed. */
struct backlog {
    struct importer importer; /* the messages in hand */
    int64_t id;               /* of their row in the ledger; 0 if there are none */
    size_t count, most;       /* messages in hand, and for one try; 0: all of a row */
    struct poison_evidence evidence;
};

/* Does an importer's next transaction, and sends off its dead letters. */
MUST_CHECK bool apply_next(struct importer *importer, const struct message_context *context,
                           struct error *err);

/* True once none is left. After an outage it goes on from where it was. */
MUST_CHECK bool backlog_apply(struct backlog *backlog, const struct message_context *context,
                              struct error *err);

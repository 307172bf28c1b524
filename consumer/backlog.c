#include "consumer/backlog.h"

#include "common/base/log.h"
#include "common/ledger/messages.h"

static bool dead_letter_messages(const struct importer *importer, const struct dead_letter *letters,
                                 size_t count, const struct message_context *context, struct error *err)
{
    const char *queue = importer->resource->queue;
    if (!dead_letters_send(context->dead_letters, queue, letters, count, context->retry, err))
        return false;
    log_error("%zu of the messages in %s %s dead-lettered: %s", count, queue, count > 1 ? "are" : "is",
              letters->reason);
    return true;
}

bool apply_next(struct importer *importer, const struct message_context *context, struct error *err)
{
    size_t before = importer->applied;
    if (!importer_apply(importer, context->db, err) ||
        (importer->dead_count &&
         !dead_letter_messages(importer, importer->dead, importer->dead_count, context, err)))
        return false;
    *context->rows += importer->applied - before;
    return true;
}

static void put_down(struct backlog *backlog)
{
    importer_clear(&backlog->importer);
    backlog->id = 0;
    backlog->count = 0;
    backlog->evidence = (struct poison_evidence){ 0 };
}

/* Returns the messages that are left for a later try. */
static struct text pick_up(struct backlog *backlog, const struct parked_message *parked)
{
    struct text rest = buffer_text(&parked->body);
    /* Another consumer may have applied the first of them meanwhile. */
    struct text in_hand = buffer_text(&backlog->importer.bodies);
    if (parked->id == backlog->id && rest.length >= in_hand.length &&
        memcmp(rest.data, in_hand.data, in_hand.length) == 0)
        return (struct text){ rest.data + in_hand.length, rest.length - in_hand.length };
    put_down(backlog);
    backlog->id = parked->id;
    for (; rest.length && (!backlog->most || backlog->count < backlog->most); backlog->count++)
        importer_add(&backlog->importer, copy_take_value(&rest));
    return rest;
}

/* Messages that exhaust or kill their session are halved, until they are written or one stands alone. */
static bool apply_in_hand(struct backlog *backlog, const struct message_context *context, struct error *err)
{
    struct importer *importer = &backlog->importer;
    struct error reason;
    bool is_poison = false;
    if (!poison_judge(&backlog->evidence, context->db, context->config->max_attempts, &is_poison, &reason,
                      err))
        return false;
    if (is_poison) {
        struct text bodies = buffer_text(&importer->bodies);
        return dead_letter_messages(
            importer, &(struct dead_letter){ copy_take_value(&bodies), reason.message }, 1, context, err);
    }
    while (!importer_is_done(importer)) {
        if (apply_next(importer, context, err))
            continue;
        poison_note_failed_write(&backlog->evidence, context->db, err);
        if (backlog->evidence.last_write != WRITE_BLAMELESS && backlog->count > 1) {
            backlog->most = (backlog->count + 1) / 2;
            put_down(backlog);
        }
        return false;
    }
    return true;
}

/* Applying them may take several transactions, so a second connection keeps other consumers off. */
static bool apply_all(struct backlog *backlog, const struct message_context *context, struct error *err)
{
    const struct config *config = context->config;
    const char *queue = backlog->importer.resource->queue;
    CLEANUP(db_freep)
    struct db *locker = db_new(config->database, config->broker.heartbeat_ms, db_waiter(context->db));
    CLEANUP(parked_message_free) struct parked_message parked = { 0 };
    while (message_take(locker, queue, PLAIN_MESSAGES, &parked, err)) {
        if (!parked.id)
            return true;
        struct text rest = pick_up(backlog, &parked);
        if (!apply_in_hand(backlog, context, err) ||
            (rest.length && !message_put_back(locker, parked.id, queue, rest, err)) ||
            !db_commit(locker, err))
            break;
        put_down(backlog);
    }
    return false;
}

bool backlog_apply(struct backlog *backlog, const struct message_context *context, struct error *err)
{
    char *queue = backlog->importer.resource->queue;
    CLEANUP(strings_free) struct strings behind = { 0 };
    bool found = messages_find(context->db, &(struct strings){ &queue, 1 }, PLAIN_MESSAGES, &behind, err);
    if (found && (!behind.count || apply_all(backlog, context, err))) {
        backlog->most = 0;
        return true;
    }
    /* Trouble with the ledger itself is no fault of the messages. */
    if (!found)
        err->kind = ERROR_TRANSIENT;
    backlog->evidence.failures++;
    return false;
}

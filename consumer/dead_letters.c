#include "consumer/dead_letters.h"

#include "common/base/log.h"
#include "common/chunk/chunk.h"
#include "common/ledger/messages.h"

enum { PATIENCE_MS = 5000, PAUSE_MS = 5000 };

/* It has a connection of its own, because an alarm blocks every connection that publishes. */
static struct publisher *new_publisher(const struct dead_letters *outbox, const char *queue)
{
    struct publisher *publisher = publisher_new(outbox->broker, queue, PATIENCE_MS, outbox->waiter);
    publisher_fail_on_alarm(publisher);
    return publisher;
}

static bool publish(struct dead_letters *outbox, struct publisher *publisher,
                    const struct dead_letter *letters, size_t count, struct error *err)
{
    bool sent = true;
    if (clock_ms() < outbox->next_try_ms) {
        *err = outbox->refusal;
        return false;
    }
    for (size_t i = 0; i < count && sent; i++) {
        CLEANUP(freep) char *id = chunk_id(letters[i].body);
        struct message message = { letters[i].body, id, id ? CHUNK_CONTENT_TYPE : NULL, letters[i].reason };
        sent = publisher_send(publisher, &message, err);
    }
    if (sent && publisher_await_confirms(publisher, err))
        return true;
    outbox->refusal = *err;
    outbox->next_try_ms = clock_ms() + PAUSE_MS;
    return false;
}

bool dead_letters_publish(struct dead_letters *outbox, const char *queue, const struct dead_letter *letters,
                          size_t count, struct error *err)
{
    CLEANUP(publisher_freep) struct publisher *publisher = new_publisher(outbox, queue);
    return publish(outbox, publisher, letters, count, err);
}

bool dead_letters_send(struct dead_letters *outbox, const char *queue, const struct dead_letter *letters,
                       size_t count, struct retry retry, struct error *err)
{
    for (size_t parked = 0; !dead_letters_publish(outbox, queue, letters + parked, count - parked, err);) {
        while (parked < count &&
               message_park(outbox->db, queue, letters[parked].body, letters[parked].reason, err))
            parked++;
        if (parked == count) {
            log_warning("dead letters of %s wait in the schema feedd: %s", queue, outbox->refusal.message);
            break;
        }
        err->kind = ERROR_TRANSIENT;
        if (!retry_after(&retry, err))
            return false;
    }
    return true;
}

static bool catch_up(struct dead_letters *outbox, const char *queue, struct error *err)
{
    CLEANUP(publisher_freep) struct publisher *publisher = new_publisher(outbox, queue);
    CLEANUP(parked_message_free) struct parked_message parked = { 0 };
    while (message_take(outbox->db, queue, DEAD_LETTER, &parked, err)) {
        struct dead_letter letter = { buffer_text(&parked.body), buffer_string(&parked.reason) };
        if (!parked.id || !publish(outbox, publisher, &letter, 1, err))
            return true;
        if (!db_commit(outbox->db, err))
            break;
    }
    return false;
}

bool dead_letters_catch_up(struct dead_letters *outbox, const struct strings *queues, struct error *err)
{
    CLEANUP(strings_free) struct strings behind = { 0 };
    bool well =
        clock_ms() < outbox->next_try_ms || messages_find(outbox->db, queues, DEAD_LETTER, &behind, err);
    for (size_t i = 0; i < behind.count && well; i++) {
        well = catch_up(outbox, behind.items[i], err);
        db_rollback(outbox->db);
    }
    return well;
}

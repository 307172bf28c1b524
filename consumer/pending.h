/* Gathers plain messages until there are enough or they are due; then applies and acknowledges them. */
#pragma once

#include "consumer/backlog.h"

/* Twice what one transaction takes, so that the broker delivers meanwhile. A quorum queue allows no more. */
enum { MESSAGE_PREFETCH = 2000 };

struct pending_queue {
    struct importer importer; /* without a resource where the queue takes only chunks */
    struct backlog backlog;
};

struct pending {
    struct pending_queue *queues;
    size_t queue_count, most;
    uint64_t *tags, connection_number;
    size_t count, bytes;
    int64_t due_ms, parked_due_ms;
};

/* Whether the delivery is for it. */
bool pending_takes(const struct pending *pending, const struct delivery *delivery);
void pending_add(struct pending *pending, const struct delivery *delivery);
bool pending_is_due(const struct pending *pending);

/* `open_tag` is as for subscription_ack_all. Messages that meet a lasting outage
 * are parked in the ledger. It fails once the context's retry gives up, and the messages that are not parked
 * then stay unacknowledged. */
MUST_CHECK bool pending_flush(struct pending *pending, const struct message_context *context,
                              struct subscription *subscription, uint64_t open_tag, struct error *err);

/* Applies the parked messages. The caller takes no others from the broker until this has succeeded. */
MUST_CHECK bool pending_catch_up(struct pending *pending, const struct message_context *context,
                                 struct error *err);
void pending_free(struct pending *pending);

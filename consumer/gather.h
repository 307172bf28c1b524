/* Holds plain JSON messages until there are enough or they are due; then applies and acknowledges them. */
#pragma once

#include "consumer/stream/stream.h"

/* Twice what one transaction takes, so that the broker delivers meanwhile; and a quorum queue's most. */
enum { GATHER_PREFETCH = 2000 };

struct gather {
    const struct config *config;
    struct stream *streams; /* for each queue; without a resource where it takes only chunks */
    size_t stream_count, most;
    uint64_t *tags, connection_number;
    size_t count, bytes;
    int64_t due_ms;
};

/* Whether the delivery is for it. */
bool gather_takes(const struct gather *gather, const struct delivery *delivery);
void gather_add(struct gather *gather, const struct delivery *delivery);
bool gather_is_due(const struct gather *gather);

/* `held_tag` is as for subscription_ack_all. Adds the rows to `*rows`. It fails only once `retry` gives up,
 * and the messages then stay unacknowledged. */
MUST_CHECK bool gather_flush(struct gather *gather, struct db *db, struct subscription *subscription,
                             struct retry retry, uint64_t held_tag, uint64_t *rows, struct error *err);
void gather_free(struct gather *gather);

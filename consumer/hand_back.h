/*
 * How a consumer that cannot write lets others take over. A quorum queue counts each message that comes back
 * to it, and drops it at its delivery limit, so none is simply released.
 */
#pragma once

#include "consumer/pending.h"

/* Leaves new messages to other consumers, until the subscription is next asked for one. */
void hand_back_queues(struct subscription *subscription, const struct pending *pending);

/*
 * Exchanges each chunk, `in_hand` too, for a new copy at its queue's end. Plain messages would lose their
 * order, so they stay; so do the chunks if the broker takes no copies.
 */
void hand_back_chunks(struct subscription *subscription, const struct broker_settings *broker,
                      const struct strings *queues, struct delivery *in_hand, struct waiter waiter);

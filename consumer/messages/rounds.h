/*
 * Writes groups in one transaction, with the same result as row by row in the order of the queue. The first
 * row for each key is written in a first round, the second in a second round, and so on. If rows of different
 * keys turn out to conflict, it rolls back and writes them strictly in order.
 */
#pragma once

#include "consumer/messages/group.h"

/* What earlier transactions have shown. */
struct experience {
    bool expects_new;       /* their rows were all new */
    int64_t alone_until_ms; /* one failed, as in a deadlock, so until then other consumers must wait */
};

/* If one group is to blame for a failure, `*culprit` is set. */
MUST_CHECK bool rounds_write(struct groups *groups, const struct message_source *source,
                             struct experience experience, struct group **culprit, struct error *err);

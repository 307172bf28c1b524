/*
 * Writes groups in one transaction, as if row by row in the queue's order: the second row for a key is
 * written in a second round, after all the first ones. Where rows of different keys stand in each other's
 * way, it starts again and takes none out of its turn.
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

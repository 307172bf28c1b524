/*
 * Writes groups in one transaction, as if row by row in the queue's order: the second row for a key is
 * written in a second round, after all the first ones.
 */
#pragma once

#include "consumer/stream/group.h"

/* `expects_new`: recent rows were all new. If one group is to blame for a failure, `*culprit` is set. */
MUST_CHECK bool rounds_write(struct groups *groups, const struct reading *reading, bool expects_new,
                             struct group **culprit, struct error *err);

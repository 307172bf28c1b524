/* Queues that no resource names any more, after a rename say, while a run in them still holds up others. */
#pragma once

#include "common/config/config.h"
#include "common/pg/db.h"

/*
 * Lists in `next` the queues to consume: `own`, and then the orphans with a run that one in `own` waits for.
 * An orphan that is not yet in `current` is left to its consumers, if it has any.
 */
MUST_CHECK bool orphans_adopt(const struct config *config, struct db *db, const struct strings *own,
                              const struct strings *current, struct strings *next, struct error *err);

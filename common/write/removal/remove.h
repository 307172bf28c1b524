/* Deletes or marks missing rows, in the caller's transaction. One that PostgreSQL will not let go stays. */
#pragma once

#include "common/write/removal/meter.h"
#include "common/write/removal/removals.h"

/*
 * Counts them in `removals->removed`, and reads `meter`, if there is one, after each statement. Once
 * clock_ms() has passed the deadline it stops, and notes that the losses are not complete.
 */
MUST_CHECK bool remove_rows(struct db *db, const struct mapping *mapping, struct removals *removals,
                            struct meter *meter, int64_t deadline_ms, struct error *err);

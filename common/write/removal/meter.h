/*
 * Measures what statements do to every table, by PostgreSQL's counters for the current transaction. Unlike a
 * walk over foreign keys, those see circles, trees, triggers, and the rows that row-level security hides.
 */
#pragma once

#include "common/config/config.h"
#include "common/ledger/losses.h"
#include "common/pg/table.h"

struct meter;

/*
 * Starts measuring. `*meter` stays NULL if no trigger, rule or foreign key leads from the table to other
 * rows, or if the server keeps no counters. In the second case `*can_tell` becomes false.
 */
MUST_CHECK bool meter_open(struct db *db, const struct table *table, struct meter **meter, bool *can_tell,
                           struct error *err);
void meter_free(struct meter *meter);
DEFINE_CLEANUP(struct meter *, meter_free)

/* Call after each statement. The counters include work that was rolled back, so say whether it `was_kept`. */
MUST_CHECK bool meter_read(struct meter *meter, bool was_kept, struct error *err);

int64_t meter_own_deletions(const struct meter *meter);

/* Adds each table that has lost something. The first `intended` deletions from the table itself are no loss.
 */
MUST_CHECK bool meter_losses(const struct meter *meter, int64_t intended, struct amount limit,
                             struct losses *losses, struct error *err);

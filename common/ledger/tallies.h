/*
 * The counts of plain messages. Each hour, a resource gets a run for each set of fields that they come
 * with. Such a run is always completed, so no other run waits for it, and its counts grow.
 */
#pragma once

#include "common/base/counts.h"
#include "common/config/config.h"
#include "common/pg/db.h"

/*
 * Finds or adds the run for messages that are read by the settings `finished` and have these `fields`. If
 * both are NULL, it is the run for whole messages that could not be read.
 */
MUST_CHECK bool tally_open(struct db *db, const struct resource *resource, const struct resource *finished,
                           const struct strings *fields, int64_t retention_ms, int64_t *run,
                           struct error *err);

/* Opens a transaction. `*numbers` is the first of many that no other transaction has. `alone`: no other
 * consumer writes the resource's messages meanwhile. */
MUST_CHECK bool tally_begin(struct db *db, const struct resource *resource, bool alone, int64_t *numbers,
                            struct error *err);
MUST_CHECK bool tally_add(struct db *db, int64_t run, const struct counts *counts, struct error *err);

#pragma once

#include "common/config/config.h"
#include "common/db/db.h"

/* Releases a run's held removals. No consumer serves a run of --direct, so for that it stays and applies
 * them. */
MUST_CHECK bool approve_removals(const struct config *config, struct db *db, int64_t run, struct error *err);

/* Finds the faults in `missing` and `scope` that show without a feed. Each is an ERROR_CONFIG. */
#pragma once

#include "common/map/mapping.h"

MUST_CHECK bool removals_check(struct db *db, const struct mapping *mapping, struct error *err);

/* Fails where a share of a table could only be estimated, for want of a privilege. */
MUST_CHECK bool removals_check_cascades(struct db *db, const struct mapping *mapping, struct error *err);

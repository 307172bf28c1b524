/* Deletes or marks missing rows, in the caller's transaction. One that PostgreSQL will not let go stays. */
#pragma once

#include "common/removal/keys.h"

/* Of the run's missing keys in a range of places. Adds to `*removed`. */
MUST_CHECK bool remove_rows(struct db *db, const struct mapping *mapping, int64_t run, int64_t from,
                            int64_t to, int64_t *removed, struct error *err);

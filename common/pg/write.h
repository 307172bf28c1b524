/* Ends a savepoint in which rows were written to a table. */
#pragma once

#include "common/pg/table.h"

/*
 * As db_savepoint_end, but first runs the deferred constraints and triggers. Left until the commit, they
 * would fail with no row to blame. Made immediate from the start, they would break triggers that rely on the
 * delay.
 *
 * If the write failed because an id column has run out of numbers, the ERROR_ROW becomes an ERROR_FAILED,
 * since no row is at fault.
 */
MUST_CHECK bool table_end_write(const struct table *table, struct db *db, bool succeeded, struct error *err);

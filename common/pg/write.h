/* The end of a savepoint in which a table was written. */
#pragma once

#include "common/pg/table.h"

/*
 * Like db_savepoint_end, but first runs the constraints and triggers that are deferred. At the commit they
 * would fail with no row to blame, and to make them immediate from the start would break triggers that rely
 * on the delay. An ERROR_ROW that is really an id column's becomes ERROR_FAILED.
 */
MUST_CHECK bool table_end_write(const struct table *table, struct db *db, bool succeeded, struct error *err);

/* Results that are wanted as one list or one number. */
#pragma once

#include "common/pg/db.h"

/*
 * Adds copies of its values, up to the first NULL, with which unnest() pads the shorter of several arrays. A
 * NULL result adds nothing.
 */
static inline void db_add_column(const PGresult *result, const char *column, struct strings *values)
{
    for (int i = 0; i < PQntuples(result) && db_string(result, i, column); i++)
        strings_add(values, db_string(result, i, column));
}

/* For a result with one row and one column: frees it, and fails as db_done does. NULL gives 0. */
MUST_CHECK static inline bool db_take_int(PGresult *result, int64_t *value)
{
    if (result)
        *value = strtoll(PQgetvalue(result, 0, 0), NULL, 10);
    return db_done(result);
}

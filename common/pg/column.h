/* A column of a result as a list. */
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

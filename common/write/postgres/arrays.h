/* Rows as a statement's parameters: an array of their numbers, then an array for each column. */
#pragma once

#include "common/map/mapping.h"

struct arrays {
    const struct value_type *types;
    size_t column_count, rows, bytes;
    struct buffer *buffers;
};

struct arrays arrays_for(const struct value_type *types, size_t count);

/* `values` are length-prefixed, and may go on past the last column. */
void arrays_add(struct arrays *arrays, uint32_t number, struct text values);
PGresult *arrays_query(struct arrays *arrays, struct db *db, const char *sql, struct error *err);

/* The same in a savepoint, which a failure is rolled back to. */
PGresult *arrays_try_query(struct arrays *arrays, struct db *db, const char *sql, struct error *err);
void arrays_free(struct arrays *arrays);

/*
 * The parameters as the table s(n, c0, c1, ...). The inner SELECTs hide the arrays' length, so that the
 * planner probes an index and never scans a whole table for a chunk. The caller frees it.
 */
char *arrays_table(const struct value_type *types, size_t count);

/* The expression that makes a column's value of `sent`, which has its codec's type. The caller frees it. */
char *arrays_typed(const struct value_type *type, const char *sent);

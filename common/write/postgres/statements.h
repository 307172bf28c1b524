/*
 * The writer's SQL. Rows arrive as one array parameter a column, after $1, which has their places in the
 * rowset. So there is no temporary table to create, analyse or lose to a connection pooler. The caller frees
 * each statement.
 */
#pragma once

#include "common/map/mapping.h"

/*
 * Updates the rows that differ. Yields the number `updated`, the places of the `absent` rows, and those of
 * the `vetoed` ones, which differed but were not updated: a policy or trigger kept them from it, or another
 * transaction changed or deleted them first.
 */
char *statement_update(const struct mapping *mapping, int64_t run);

/* Yields the same, but only counts. For a dry run it also fails on any value that its type would refuse. */
char *statement_compare(const struct mapping *mapping, bool is_dry_run);

char *statement_copy(const struct mapping *mapping);
char *statement_insert(const struct mapping *mapping, int64_t run);

/* For comparer_sample, and for a writer's find_holders. */
char *statement_sample(const struct mapping *mapping, size_t limit);
char *statement_holders(const struct mapping *mapping);

/* Takes only the columns of the key, and yields `n` for each row that is in the table. */
char *statement_present(const struct mapping *mapping);

/* Yields `n` and the constraint (`broken`) for each row that breaks one. NULL if none can be asked. */
char *statement_screen(const struct mapping *mapping);

/* Fails if a value cannot be read as the column's type. */
char *statement_cast(const struct mapping *mapping, size_t column);

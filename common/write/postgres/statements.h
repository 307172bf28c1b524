/*
 * The writer's SQL. Rows arrive as one array parameter a column, after $1, which holds their places in the
 * batch: so there is no temporary table to create, analyse or lose to a connection pooler.
 */
#pragma once

#include "common/map/mapping.h"

/* The caller frees each. */

/*
 * Updates the rows that differ (or, for run 0, only counts them). Yields the number `updated`, the places of
 * the `absent` ones, and those of the `vetoed` ones, which differed but were not updated: a policy or trigger
 * kept them from it, or another transaction changed or deleted them first.
 */
char *statement_match(const struct mapping *mapping, int64_t run);
char *statement_copy(const struct mapping *mapping);
char *statement_insert(const struct mapping *mapping, int64_t run);
char *statement_sample(const struct mapping *mapping);
char *statement_holders(const struct mapping *mapping);

/* Takes only the columns of the key, and yields `n` for each row that is in the table. */
char *statement_present(const struct mapping *mapping);

/* Yields `n` and the constraint (`broken`) for each row that breaks one. NULL if none can be asked. */
char *statement_screen(const struct mapping *mapping);

/* Fails if a value cannot be read as the column's type. */
char *statement_cast(const struct mapping *mapping, size_t column);

/* The condition that the stored row `t` has the key of `s`. */
char *statement_same_key(const struct mapping *mapping);

/*
 * Pieces of SQL about a stored row `t`: its values as a feed would give them, and whether the feed owns it.
 * The caller frees each. "Among rows_named" means that the piece needs the joins of that function.
 */
#pragma once

#include "common/map/mapping.h"

/* The table, with a join for each of the first `count` columns that is a lookup. */
char *rows_named(const struct mapping *mapping, size_t count);

/* A column's value, as its bare type. */
char *row_stored_value(const struct mapped_column *mapped);

/* The same in the feed's terms, so a lookup gives its natural key; among rows_named. */
char *row_value(const struct mapping *mapping, const struct mapped_column *mapped);

/* Whether a lookup's value is the natural key, as the feed gives it, or the id. */
enum value_form { AS_FED, AS_STORED };

/* Whether it has the key s.c0, s.c1... This is the one equality of keys in SQL. AS_FED needs rows_named. */
char *row_has_key(const struct mapping *mapping, enum value_form form);

/*
 * Whether a feed could give the stored value at all. It could not if the parent has no natural key, or is
 * outside `match`.
 */
char *row_is_nameable(const struct mapping *mapping, const struct mapped_column *mapped);

/* Whether its key could be in the feed; among rows_named. */
char *row_is_in_reach(const struct mapping *mapping);

/*
 * Whether the column has any value that `pairs` (column, value...) has for it; among rows_named. NULL if
 * `pairs` has none.
 */
char *row_has_any(const struct mapping *mapping, const struct mapped_column *mapped,
                  const struct strings *pairs);

/*
 * Whether it is for the feed to remove, and has no mark yet; among rows_named for all columns. `former` is
 * NULL, or has pairs of a column and an earlier value of its constant, which then counts like the present
 * one.
 */
char *row_is_removable(const struct mapping *mapping, const struct strings *former);

/* The same for a statement that has `t` without the joins. */
char *row_alone_is_removable(const struct mapping *mapping, const struct strings *former);

/*
 * For a resource whose `missing` marks rows: whether the row has the mark, and the value that marks it.
 */
char *row_is_marked(const struct mapping *mapping);
char *row_mark(const struct mapping *mapping);

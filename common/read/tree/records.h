/*
 * Finds the path of the records in a tree.
 *
 * With the `records` setting, that is a lookup. Without it, the first of these rules that gives a path
 * decides:
 * 1. The path with the most fields that the import expects, where a list counts double.
 * 2. The outermost list with a usual name, such as "item", that has the most values.
 * 3. The outermost list that has the most values.
 * 4. The document itself, or XML's root element, as a single record.
 * If another path does about as well, the feed fails and the error names both, since a wrong guess could
 * make `missing` remove rows.
 */
#pragma once

#include "common/read/tree/paths.h"

/* `setting` may be NULL. For a feed with an empty list of records, `*records` is NULL or has no values. */
MUST_CHECK bool records_find(const struct paths *paths, const char *setting, const struct feed_sink *sink,
                             struct path **records, struct error *err);

/* The pattern for records that are the members of a JSON object, named by their ids; or NULL. Free it. */
char *records_find_keyed(const struct paths *paths, const struct feed_sink *sink);

/* Finds where in a tree the records are. */
#pragma once

#include "common/read/tree/paths.h"

/* `*records` is NULL, or has no values, where the list of them is empty. `setting` may be NULL. */
MUST_CHECK bool records_find(const struct paths *paths, const char *setting, const struct feed_sink *sink,
                             struct path **records, struct error *err);

/* The pattern for records that are the members of a JSON object, named by their ids; or NULL. Free it. */
char *records_find_keyed(const struct paths *paths, const struct feed_sink *sink);

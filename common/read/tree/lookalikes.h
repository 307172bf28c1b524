/* Finds what looks like the records but lies elsewhere, as `missing` would remove its rows. */
#pragma once

#include "common/read/tree/fields.h"

/* The pattern that adds the records which lie directly within records of their name; or NULL. Free it. */
char *lookalikes_find_nested(const struct paths *paths, const struct fields *fields);

/* Fails if some are very like the records, unless `records` is set. It warns of the others. */
MUST_CHECK bool lookalikes_check(const struct paths *paths, const struct fields *fields, bool is_set,
                                 struct error *err);

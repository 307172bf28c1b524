/*
 * Finds what looks like the records but lies at another path. It would be left out of the import, and
 * `missing` would then remove its rows. Call these after a pass over the whole document.
 */
#pragma once

#include "common/read/tree/fields.h"

/* The pattern that adds the records which lie directly within records of their name; or NULL. Free it. */
char *lookalikes_find_nested(const struct paths *paths, const struct fields *fields);

/*
 * Fails if some are very like the records, and warns if they are somewhat like them. `is_set` says that the
 * user chose the path: then it only warns, and only of very like ones with the same name or within records.
 */
MUST_CHECK bool lookalikes_check(const struct paths *paths, const struct fields *fields, bool is_set,
                                 struct error *err);

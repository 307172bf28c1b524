/* PostgreSQL's writer for a dry run: it counts and refuses rows as the real one would, but writes nothing. */
#pragma once

#include "common/write/writer.h"

struct writer *comparer_new(const struct mapping *mapping);

/*
 * For a rowset that it has just been given: up to `limit` of the rows that would change. The result has the
 * columns `n` (the row's place) and `absent`, then the stored and the new text of each mapped column, as far
 * as they fit.
 */
PGresult *comparer_sample(struct writer *writer, struct db *db, struct rowset *rowset, size_t limit,
                          struct error *err);

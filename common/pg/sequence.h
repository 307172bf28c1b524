/*
 * Advances the sequence behind an id column. When a feed brings its own ids, the sequence must move past
 * them, or the application's next insert would draw an id that is taken.
 */
#pragma once

#include "common/pg/db.h"

struct sequence {
    char *sql; /* NULL if the column has none */
    uint32_t oid;
    bool may_draw, may_set; /* whether this role may call nextval, and setval */
};

/* Warns that this role may not advance the sequence, once for each sequence and process. */
void sequence_warn(const struct sequence *sequence);

/*
 * A query for the highest id (the lowest, for a descending sequence) that lies within the sequence's range.
 * `rows` is a FROM item named `s` with the ids in column `c0`. The caller frees the query.
 */
char *sequence_furthest_sql(const struct sequence *sequence, const char *rows);

/* Moves the sequence past the result of that query, never backwards. Needs `may_draw` and a transaction. */
MUST_CHECK bool sequence_advance(const struct sequence *sequence, struct db *db, const PGresult *furthest,
                                 struct error *err);

/* The sequence behind a column, which must stay ahead of the ids that a feed brings. */
#pragma once

#include "common/pg/db.h"

struct sequence {
    char *sql; /* NULL if the column has none */
    uint32_t oid;
    bool may_draw, may_set; /* this role may call nextval; setval */
};

/* Says, once in a process, that this role cannot advance it. */
void sequence_warn(const struct sequence *sequence);

/*
 * A query for the furthest of the ids `s.c0` in `rows` that the sequence could ever give. The caller frees
 * it.
 */
char *sequence_furthest_sql(const struct sequence *sequence, const char *rows);

/* Moves it past the result of that query, and never backwards. Needs `may_draw` and a transaction. */
MUST_CHECK bool sequence_advance(const struct sequence *sequence, struct db *db, const PGresult *furthest,
                                 struct error *err);

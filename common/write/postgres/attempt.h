/* The inside of PostgreSQL's writer: one try at some rows, which writes all of them or none. */
#pragma once

#include "common/write/writer.h"

struct postgres {
    struct writer base;
    const struct mapping *mapping;
    bool is_dry_run;
    bool screens; /* set once a row has broken a constraint: more are likely to */
    char *begin_sql, *update_sql, *present_sql, *copy_sql, *insert_sql, *screen_sql;
};

/* Some rows of a rowset. */
struct slice {
    const struct postgres *writer;
    struct db *db;
    struct rowset *rowset;
    struct row **rows;
    size_t count;
};

/* Runs one of statements.h on the rows. */
PGresult *slice_query(struct slice slice, const char *sql, struct error *err);

/* The same in a savepoint, which a failure is rolled back to. */
PGresult *slice_try_query(struct slice slice, const char *sql, struct error *err);

/* What the server said of a failed attempt. */
struct refusal {
    char sqlstate[6];
    char column[64], constraint[64];
    char detail[256];
};

/* On failure nothing is written or counted, and unless `err` is transient the transaction goes on. */
MUST_CHECK bool attempt(struct slice slice, struct outcome *outcome, struct refusal *refusal,
                        struct error *err);

/* Finds a column with a value that its type refuses; `*column` is NULL if there is none. */
MUST_CHECK bool blame_cast(struct slice slice, const struct mapped_column **column, struct error *err);

/* Puts a single row's failure, whose message is in `cause`, into the feed's terms. */
MUST_CHECK bool blame_row(struct slice slice, const struct refusal *refusal, const struct error *cause,
                          struct fault *fault, struct error *err);

/* The same for a CHECK or a foreign key, whoever has found it broken. */
void blame_constraint(const struct mapping *mapping, const struct row *row,
                      const struct table_constraint *broken, struct fault *fault);

/* What removals cost beyond the missing rows themselves, table by table. */
#pragma once

#include "common/pg/db.h"

struct loss {
    char *table;
    int64_t deleted,
        cleared; /* rows; the second have lost a reference to ON DELETE SET NULL or SET DEFAULT */
    /* These two are known only where the loss has just been measured. */
    int64_t size; /* the table's rows before, counted no further than max_missing needs */
    bool is_own;  /* it is the run's own table */
};

/* A zeroed one is empty and ready. */
struct losses {
    struct loss *items;
    size_t count;
    bool is_complete; /* all of the removals were measured */
};

/* From the columns `loser`, `deleted` and `cleared`, up to the first row in which they are NULL. */
void losses_add_rows(struct losses *losses, const PGresult *result);
const struct loss *losses_find(const struct losses *losses, const char *table);
void losses_free(struct losses *losses);

/* "12 rows of table review". The caller frees it. */
char *loss_describe(const struct loss *loss);

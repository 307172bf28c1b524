/* A column whose value is found in another table, by a natural key that the feed gives. */
#pragma once

#include "common/map/mapping.h"

struct lookup {
    struct table *table;
    const struct table_column *by, *take;
    const struct index_part *part; /* of `by`, in the index that makes it unique */
    bool is_of_own_table, creates;
    /* SQL. The first gives the rows that `match` allows, as LOOKUP_BY and LOOKUP_TAKE. */
    char *rows, *match_columns, *match_values; /* the lists have a comma before each item */
    struct strings read;                       /* the names of all its columns that it depends on */
    struct table_column fed;                   /* the target column, with the type of `by` */
    bool has_aliases;                          /* several natural keys may give one id */
};

#define LOOKUP_BY "\"feedd.by\""
#define LOOKUP_TAKE "\"feedd.take\""

/* Sets `mapped->lookup`, even if it fails, and spells out the table's name in the settings. */
MUST_CHECK bool lookup_attach(struct db *db, struct mapped_column *mapped, struct lookup_settings *settings,
                              const struct table *own, struct error *err);
void lookup_free(struct lookup *lookup);

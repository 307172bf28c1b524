/*
 * Proposes the columns and the key for a profiled feed: those of a new table, or those of an existing one
 * that fit its fields.
 */
#pragma once

#include "common/pg/table.h"
#include "ctl/init/profile.h"

struct proposed_column {
    const struct field_profile *field;
    char *name; /* NULL if the table that is there has no column for the field */
    char *from, *type;
    struct guessed_type guessed;
    bool in_key;
    bool is_withheld; /* it has no name because its column is an identity or a serial */
};

/* A zeroed one is ready. */
struct proposal {
    struct proposed_column *columns;
    size_t count;
    uint64_t repeats; /* rows whose key an earlier one has */
};

/* `table` is NULL if there is none yet. The proposal borrows from the profile. Free it even on failure. */
MUST_CHECK bool propose(struct proposal *proposal, const struct profile *profile, const struct table *table,
                        struct error *err);
void proposal_free(struct proposal *proposal);

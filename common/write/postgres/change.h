/*
 * Builds every statement that changes the user's table, except COPY. It is the one place that captures
 * changes: the statement that makes a change also appends it to the history, so that happens exactly once.
 */
#pragma once

#include "common/map/mapping.h"

struct change {
    enum change_kind { CHANGE_INSERT, CHANGE_UPDATE, CHANGE_DELETE, CHANGE_MARK } kind;
    int64_t run;
    bool is_dry_run;    /* it will be rolled back, and the history table need not exist yet */
    const char *rows;   /* the new rows or keys, as the table s(c0, c1, ...) */
    const char *values; /* for an insert, "(columns) SELECT ..."; for an update or a mark, the assignments */
    const char *condition; /* which stored rows `t` it changes; not for an insert */
    /* A query to end the statement with, which finds the `n` of each changed row in the table `changed`. If
     * NULL, the statement reports only how many rows it has changed. */
    const char *result;
};

/* The caller frees it. */
char *change_statement(const struct mapping *mapping, const struct change *change);

/* Whether changes must pass through change_statement, so that COPY cannot be used. */
bool changes_are_captured(const struct mapping *mapping);

/* A statement that fails unless the history table takes the mapping's changes, and writes nothing. The caller
 * frees it. */
char *change_trial(const struct mapping *mapping);

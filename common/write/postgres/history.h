/* The table that gets a row for each real change. The caller frees each piece of SQL. */
#pragma once

#include "common/map/mapping.h"

/* Spells out the mapping's `history` settings and tests the table, which it creates or extends if it may. */
MUST_CHECK bool history_prepare(struct db *db, struct mapping *mapping, bool may_create, struct error *err);

/* The columns that the resources checked so far would create, and their types. */
struct history_plan {
    struct strings columns, types;
};
void history_plan_free(struct history_plan *plan);

/* Like history_prepare, but what it would create goes into `plan`, unless that is NULL, and must agree with
 * it. */
MUST_CHECK bool history_check(struct db *db, struct mapping *mapping, struct history_plan *plan,
                              struct error *err);

/* Select lists: the key and the watched values of `t`; and those values before an update. */
char *history_returning(const struct mapping *mapping);
char *history_old_values(const struct mapping *mapping);

enum history_change { HISTORY_INSERT, HISTORY_UPDATE, HISTORY_DELETE, HISTORY_MARK };

/* The INSERT from `source`, which has the first list and, for an update or a mark, the second. */
char *history_append(const struct mapping *mapping, int64_t run, const char *source,
                     enum history_change change);

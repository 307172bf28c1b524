/* Creates, extends and tests the history table, which gets a row for each real change. A fault is an
 * ERROR_CONFIG. */
#pragma once

#include "common/map/mapping.h"

/* Tests the table, if the resource has one, and creates or extends it if it may. */
MUST_CHECK bool history_prepare(struct db *db, const struct mapping *mapping, bool may_create,
                                struct error *err);

/* The columns that the resources checked so far would create, and their types. */
struct history_plan {
    struct strings columns, types;
};
void history_plan_free(struct history_plan *plan);

/* Like history_prepare, but what it would create goes into `plan`, unless that is NULL, and must agree with
 * it. */
MUST_CHECK bool history_check(struct db *db, const struct mapping *mapping, struct history_plan *plan,
                              struct error *err);

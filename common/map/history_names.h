/* Finishes the `history` settings: the table's full name, whether it exists yet or not, and the columns it
 * watches. */
#pragma once

#include "common/config/config.h"
#include "common/pg/table.h"

/* The resource's key and columns must be finished already. */
MUST_CHECK bool history_finish_settings(struct db *db, struct resource *resource, const struct table *table,
                                        struct error *err);

/* Makes a refusal by the server an ERROR_CONFIG about `history`. Returns false. */
bool history_fail(struct error *err);

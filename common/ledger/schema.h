/* The schema `feedd`: created on first use, and versioned. */
#pragma once

#include "common/pg/db.h"

enum { SCHEMA_VERSION = 2 };

/* The one rule that is also needed where the schema is absent; see run_check_rejects. */
extern const char too_many_rejects_sql[];

/* Brings its tables and functions up to date. Any number of programs may do so at once. */
MUST_CHECK bool schema_migrate(struct db *db, struct error *err);

/* Whether this role could use it, or create it, without doing either. `*version` is 0 if absent. */
MUST_CHECK bool schema_check(struct db *db, int64_t *version, struct error *err);

/* A run's rejects for people and programs: a CSV to correct and import again, or JSON Lines. */
#pragma once

#include "common/pg/db.h"

MUST_CHECK bool export_rejects(struct db *db, int64_t run, bool as_json, FILE *out, struct error *err);

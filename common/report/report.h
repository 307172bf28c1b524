/* A run or a service's batch as one JSON object, which the caller frees. `*is_over`: ended or held. */
#pragma once

#include "common/pg/db.h"

/* An unknown number is an ERROR_FAILED. */
typedef char *reporter(struct db *db, int64_t number, bool *is_over, struct error *err);

reporter report_run, report_batch;

/* A run, or a batch of the service's, as one JSON object. The caller frees it. `*is_over`: it has ended or is
 * held. */
#pragma once

#include "common/db/db.h"

/* An unknown number is an ERROR_FAILED. */
typedef char *reporter(struct db *db, int64_t number, bool *is_over, struct error *err);

reporter report_run, report_batch;

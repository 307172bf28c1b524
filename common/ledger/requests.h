/*
 * What the service records beside its runs. A request's runs are added, and named with request_name, in one
 * transaction of the caller's. A dry run is never open, so nothing waits for it; it is 'reading' until it has
 * its summary.
 */
#pragma once

#include "common/base/counts.h"
#include "common/config/config.h"
#include "common/pg/db.h"

MUST_CHECK bool request_add_dry_run(struct db *db, uint64_t batch, const struct resource *resource,
                                    const char *source, struct error *err);

/* Gives the number of the batch's first run. Only if `is_batch` does the API show the runs as one batch. */
MUST_CHECK bool request_name(struct db *db, uint64_t batch, bool is_batch, const char *group, const char *ref,
                             int64_t *first, struct error *err);

/* `*run` is 0 if there is none. */
MUST_CHECK bool request_find_dry_run(struct db *db, uint64_t batch, const struct resource *resource,
                                     int64_t *run, struct error *err);

/* Stores its result, and its whole summary as `json`. `why` is NULL unless it failed. The first call wins. */
MUST_CHECK bool request_end_dry_run(struct db *db, int64_t run, const char *status, const char *why,
                                    const struct counts *counts, const char *json, struct error *err);

/* Fails the batch's runs that still need a producer, and deletes its dry runs that have no result. */
MUST_CHECK bool request_abandon(struct db *db, uint64_t batch, const char *why, struct error *err);

/* Cancels the runs of the batch that `run` is in. If all have ended, that is an ERROR_FAILED. */
MUST_CHECK bool request_cancel(struct db *db, int64_t run, struct error *err);

/* Keeps the runs of waiting requests alive, or reopens them. `batches`: signed tokens, comma-separated. */
MUST_CHECK bool requests_revive(struct db *db, const char *batches, struct error *err);

/* The service's entries: what ties runs to a request, and dry runs, which never wait and are in no list. */
#pragma once

#include "common/base/counts.h"
#include "common/config/config.h"
#include "common/pg/db.h"

/* In the caller's transaction. */
MUST_CHECK bool request_add_preview(struct db *db, uint64_t batch, const struct resource *resource,
                                    const char *source, struct error *err);

/* In the same. Makes the runs one batch for the caller, if `is_batch`, and gives the first one's number. */
MUST_CHECK bool request_name(struct db *db, uint64_t batch, bool is_batch, const char *group, const char *ref,
                             int64_t *first, struct error *err);

/* 0 if there is none. */
MUST_CHECK bool request_find_preview(struct db *db, uint64_t batch, const struct resource *resource,
                                     int64_t *run, struct error *err);
MUST_CHECK bool request_end_preview(struct db *db, int64_t run, const char *status, const char *why,
                                    const struct counts *counts, const char *json, struct error *err);

/* Fails those of its runs that still need a producer. */
MUST_CHECK bool request_abandon(struct db *db, uint64_t batch, const char *why, struct error *err);

/* Cancels the runs of the batch that `run` is in. `*any`: some had not ended. */
MUST_CHECK bool request_cancel(struct db *db, int64_t run, bool *any, struct error *err);

/* Keeps the runs of waiting requests alive, or reopens them. `batches`: signed tokens, comma-separated. */
MUST_CHECK bool requests_revive(struct db *db, const char *batches, struct error *err);

/* What an operator may do to a run, with feeddctl or through the service. A refusal is an ERROR_FAILED. */
#pragma once

#include "common/config/config.h"
#include "common/pg/db.h"

typedef bool run_action(const struct config *config, struct db *db, int64_t run, struct error *err);

run_action action_cancel, action_retry;

/* Cancels all runs of the batch that the service has put this one in. */
run_action action_cancel_batch;

/* No consumer serves a run of --direct, so for that it stays and applies the removals. */
run_action action_approve;

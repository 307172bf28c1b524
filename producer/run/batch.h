/* The runs of one invocation: several feeds are read at once, and results come in the selection's order. */
#pragma once

#include "producer/run/import.h"

/* Calls `report` for each finished import, and gives the worst exit status. */
enum exit_status import_all(const struct config *config, const struct selection *selection,
                            const struct import_options *options,
                            void (*report)(const struct import *import, void *context), void *context);

/* Numbers the runs of `options->batch` beforehand, in a transaction that the caller commits. */
MUST_CHECK bool batch_number_runs(const struct config *config, const struct selection *selection,
                                  const struct import_options *options, struct db *db, struct error *err);

/* Tells the ledger, from a thread of its own, that a run's producer is alive. */
#pragma once

#include "common/chunk/chunk.h"
#include "common/config/config.h"

#include <stdatomic.h>

struct lease;

/* Sets `*lost` if the run is cancelled or failed by someone else. */
struct lease *lease_start(const struct config *config, struct run_id run, atomic_bool *lost,
                          struct error *err);
void lease_stop(struct lease *lease);
DEFINE_CLEANUP(struct lease *, lease_stop)

/*
 * Tells the ledger that the process behind a batch is alive. Later runs wait for an open one, so the run of a
 * dead producer must not stay open. The batch's row in feedd.batch is renewed at least twice per heartbeat.
 * Once it is older than the lease, any process that calls runs_expire fails the batch's runs that are not
 * fully published. The row also names the process, so that one on the same machine sees its death without
 * waiting.
 */
#pragma once

#include "common/config/config.h"
#include "common/pg/db.h"

/* A process that has not renewed for this many heartbeats is taken for dead. */
enum { LEASE_HEARTBEATS = 3 };

/* In place of a heartbeat, for a batch that a restarted service will take up. It then has no process. */
enum { LEASE_DURABLE = 0, LEASE_DURABLE_MS = 10 * 60 * 1000 };

/* Records the batch as this process's. It may be repeated. */
MUST_CHECK bool lease_take(struct db *db, uint64_t batch, int64_t heartbeat_ms, struct error *err);

/* Called in the lease's thread after each renewal, with the `id` of each failed or cancelled run. */
typedef void lease_watcher(void *context, struct db *db, const PGresult *ended);

struct lease;

/* Renews a lease that lease_take records, on a thread and a connection of its own, until lease_stop.
 * `watcher` may be NULL. */
struct lease *lease_start(const struct config *config, uint64_t batch, lease_watcher *watcher, void *context,
                          struct error *err);
void lease_stop(struct lease *lease);
DEFINE_CLEANUP(struct lease *, lease_stop)

/* Fails the runs of dead producers (at once if they ran on this machine), and failed runs' children. */
MUST_CHECK bool runs_expire(struct db *db, struct error *err);

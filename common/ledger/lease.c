#include "common/ledger/lease.h"

#include "common/base/files.h"
#include "common/base/handoff.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct lease {
    const struct config *config;
    uint64_t batch;
    lease_watcher *watcher;
    void *context;
    atomic_bool stopping;
    int wake;
    pthread_t thread;
};

static bool tick(void *context, struct error *err)
{
    return !((struct lease *)context)->stopping || fail(err, ERROR_STOPPED, "the lease is over");
}

static void *renew(void *context)
{
    struct lease *lease = context;
    int64_t heartbeat_ms = lease->config->broker.heartbeat_ms;
    CLEANUP(db_freep)
    struct db *db =
        db_new(lease->config->database, MAX(heartbeat_ms / 2, 1000), (struct waiter){ tick, lease });
    /* Outages are the importing thread's to report, or to give up on. */
    struct error ignored;
    while (wait_for_fd(lease->wake, POLLIN, MIN(heartbeat_ms / 2, 1000), (struct waiter){ 0 }, &ignored) ==
           WAIT_TIMEOUT) {
        DB_RESULT ended = db_query(
            db, &ignored,
            "WITH renewed AS (UPDATE feedd.batch SET renewed_at = clock_timestamp() WHERE token = $1) "
            "SELECT id FROM feedd.run WHERE batch = $1 AND status IN ('failed', 'cancelled')",
            DB_INT(lease->batch));
        if (ended && lease->watcher)
            lease->watcher(lease->context, db, ended);
    }
    return NULL;
}

struct lease *lease_start(const struct config *config, uint64_t batch, lease_watcher *watcher, void *context,
                          struct error *err)
{
    CLEANUP(freep) struct lease *lease = allocate(1, sizeof *lease);
    *lease = (struct lease){ config, batch, watcher, context, .wake = eventfd(0, EFD_CLOEXEC) };
    if (lease->wake < 0)
        error_set(err, ERROR_FAILED, "cannot create an event: %s; raise the limit on open files",
                  strerror(errno));
    else if (thread_start(&lease->thread, renew, lease, err))
        return TAKE(lease);
    else
        close(lease->wake);
    return NULL;
}

void lease_stop(struct lease *lease)
{
    lease->stopping = true;
    eventfd_write(lease->wake, 1);
    pthread_join(lease->thread, NULL);
    close(lease->wake);
    free(lease);
}

/* Names the set of processes whose ids this one can see: this boot, and its PID namespace. "" if unknown. */
static char *process_realm(void)
{
    char boot[40] = "";
    struct stat space;
    CLEANUP(fclosep) FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool known = file && fscanf(file, "%36s", boot) == 1 && stat("/proc/self/ns/pid", &space) == 0;
    return known ? string_format("%s/%llu/", boot, (unsigned long long)space.st_ino) : string_copy("");
}

bool lease_take(struct db *db, uint64_t batch, int64_t heartbeat_ms, struct error *err)
{
    CLEANUP(freep) char *realm = process_realm();
    CLEANUP(freep) char *owner = string_format("%s%d", realm, getpid());
    return db_done(db_query(
        db, err,
        "INSERT INTO feedd.batch (token, owner, lease) VALUES ($1, $2, $3::bigint * interval '1 ms') "
        "ON CONFLICT (token) DO UPDATE SET owner = $2, lease = excluded.lease, renewed_at = "
        "clock_timestamp()",
        DB_INT(batch), DB_TEXT(heartbeat_ms == LEASE_DURABLE ? "" : owner),
        DB_INT(heartbeat_ms == LEASE_DURABLE ? LEASE_DURABLE_MS : LEASE_HEARTBEATS * heartbeat_ms)));
}

bool runs_expire(struct db *db, struct error *err)
{
    CLEANUP(freep) char *realm = process_realm();
    DB_RESULT local = db_query(
        db, err,
        "SELECT token, substr(owner, length($1) + 1) AS pid FROM feedd.batch "
        "WHERE token = ANY (ARRAY(SELECT batch FROM feedd.run WHERE finished_at IS NULL AND chunks IS NULL)) "
        "AND $1 <> '' AND starts_with(owner, $1)",
        DB_TEXT(realm));
    for (int i = 0; i < PQntuples(local); i++) {
        /* Only its lease is ended here. feedd.expire spares the runs that it had published in full. */
        if (kill((pid_t)db_int(local, i, "pid"), 0) != 0 && errno == ESRCH &&
            !db_done(db_query(db, err, "UPDATE feedd.batch SET lease = '-1 s' WHERE token = $1",
                              DB_INT(db_int(local, i, "token")))))
            return false;
    }
    return local && db_done(db_script(db, err, "SELECT feedd.expire()"));
}

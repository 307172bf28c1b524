#include "producer/lease.h"

#include "common/base/handoff.h"
#include "common/ledger/run.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

struct lease {
    const struct config *config;
    struct run_id run;
    atomic_bool *lost, stopping;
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
        bool ended = false;
        if (run_renew(db, lease->run, &ended, &ignored) && ended)
            *lease->lost = true;
    }
    return NULL;
}

struct lease *lease_start(const struct config *config, struct run_id run, atomic_bool *lost,
                          struct error *err)
{
    CLEANUP(freep) struct lease *lease = allocate(1, sizeof *lease);
    *lease = (struct lease){ config, run, lost, .wake = eventfd(0, EFD_CLOEXEC) };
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

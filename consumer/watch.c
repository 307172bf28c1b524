#include "consumer/watch.h"

#include "common/apply/strays.h"
#include "common/base/log.h"
#include "common/ledger/run.h"

/* RabbitMQ's default consumer_timeout, after which even a busy consumer has had to give its prefetch back. */
enum { LONGEST_PREFETCH_MS = 30 * 60 * 1000 };

enum { LINGER_MS = 2000 };

/* A run lacks chunks although its queue is empty. They are lost, or in some consumer's prefetch. */
struct chunk_gap {
    int64_t since_ms, all_idle_since_ms;
    uint64_t dead_letters; /* in the error queue, when it was last searched */
};

void watch_init(struct watch *watch)
{
    watch->runs = allocate(watch->queues->count, sizeof *watch->runs);
    watch->gaps = allocate(watch->queues->count, sizeof *watch->gaps);
}

void watch_free(struct watch *watch)
{
    free(watch->runs);
    free(watch->gaps);
}

void watch_note_outage(struct watch *watch)
{
    watch->last_outage_ms = clock_ms();
    memset(watch->gaps, 0, watch->queues->count * sizeof *watch->gaps);
}

/* Each search counts as a delivery of the dead letters, so it is repeated only if their number has changed.
 */
static bool look_for_strays(struct watch *watch, size_t queue, struct error *err)
{
    const char *name = watch->queues->items[queue];
    uint64_t *searched = &watch->gaps[queue].dead_letters;
    struct queue_state state, errors;
    CLEANUP(inspector_closep) struct inspector *inspector = inspector_open(watch->broker, err);
    if (!inspector || !inspector_pair(inspector, name, &state, &errors, err) ||
        (errors.messages && errors.messages != *searched && !strays_record(inspector, watch->db, name, err)))
        return false;
    *searched = errors.messages;
    return true;
}

/*
 * The broker does not show what consumers have prefetched, so a loss is inferred: the queue was empty twice,
 * no chunk came in between, and all consumers were idle for so long that they would have applied or returned
 * theirs.
 */
static bool check_gap(struct watch *watch, size_t queue, bool anyone_busy, struct error *err)
{
    struct chunk_gap *gap = &watch->gaps[queue];
    /* Longer than the broker takes to drop a frozen consumer, or than a consumer holds on in an outage. */
    int64_t now = clock_ms(), grace_ms = 3 * watch->broker->heartbeat_ms + 5000;
    if (anyone_busy) {
        gap->all_idle_since_ms = now;
        return true;
    }
    bool overdue = now - gap->all_idle_since_ms > grace_ms || now - gap->since_ms > LONGEST_PREFETCH_MS;
    if (gap->since_ms && !overdue)
        return true;
    uint64_t backlog = 0;
    if (!subscription_backlog(watch->subscription, queue, &backlog, err))
        return false;
    int64_t since_ms = gap->since_ms, lost = 0;
    gap->since_ms = gap->all_idle_since_ms = backlog ? 0 : now;
    if (!backlog && !look_for_strays(watch, queue, err))
        return false;
    if (since_ms && !backlog &&
        !queue_declare_lost(watch->db, watch->queues->items[queue], now - since_ms, &lost, err))
        return false;
    if (lost)
        log_error("%s has lost chunks, so the runs that they belong to fail; run them again",
                  watch->queues->items[queue]);
    return true;
}

bool watch_runs(struct watch *watch, struct error *err)
{
    bool calm = !watch->last_outage_ms ||
                clock_ms() - watch->last_outage_ms > LEASE_HEARTBEATS * watch->broker->heartbeat_ms;
    bool anyone_busy = false;
    if ((calm && !runs_expire(watch->db, err)) ||
        !queues_poll(watch->db, watch->queues, watch->runs, &anyone_busy, err))
        return false;
    watch->any_open = watch->any_active = false;
    for (size_t i = 0; i < watch->queues->count; i++) {
        watch->any_open |= watch->runs[i].open;
        watch->any_active |= watch->runs[i].active;
        if (!watch->runs[i].lacks_chunks)
            watch->gaps[i] = (struct chunk_gap){ 0 };
        else if (!check_gap(watch, i, anyone_busy, err))
            return false;
    }
    return true;
}

bool watch_is_empty(struct watch *watch, bool *empty, struct error *err)
{
    uint64_t backlog = 0;
    for (size_t i = 0; i < watch->queues->count && !watch->any_active && !backlog; i++)
        if (!subscription_backlog(watch->subscription, i, &backlog, err))
            return false;
    /* A message on its way to this consumer is no longer counted by the broker. */
    *empty =
        !watch->any_active && !backlog && (!watch->any_open || clock_ms() - watch->last_work_ms > LINGER_MS);
    return true;
}

/* Hands chunks to threads that apply them as consumers would. */
#include "common/apply/apply.h"
#include "common/base/handoff.h"
#include "common/write/writer.h"
#include "producer/deliver/sender.h"

#include <stdatomic.h>

struct worker {
    struct db *db;
    struct applier *applier;
};

struct directly {
    struct sender sender;
    const struct plan_request *request;
    struct handoff *handoff;
    struct worker *workers;
    size_t worker_count;
    atomic_bool closing;
};

static bool worker_tick(void *context, struct error *err)
{
    struct directly *self = context;
    return self->closing ? fail(err, ERROR_STOPPED, "the run is over")
                         : waiter_tick(self->request->retry.waiter, err);
}

static bool apply_on_worker(void *context, size_t worker, struct text chunk, struct error *err)
{
    struct directly *self = context;
    struct job job = { .body = chunk };
    if (!chunk_read_header(chunk, &job.header, err))
        return false;
    enum job_end end = applier_run(self->workers[worker].applier, &job, err);
    return end == JOB_APPLIED || end == JOB_SET_ASIDE;
}

static bool hand_over(struct sender *sender, const struct chunk_header *header, struct buffer *chunk,
                      struct error *err)
{
    (void)header;
    return handoff_give(((struct directly *)sender)->handoff, chunk, err);
}

static bool finish(struct sender *sender, struct error *err)
{
    return handoff_drain(((struct directly *)sender)->handoff, err);
}

static void release(struct sender *sender)
{
    struct directly *self = (struct directly *)sender;
    self->closing = true;
    handoff_free(self->handoff);
    for (size_t i = 0; i < self->worker_count; i++) {
        applier_free(self->workers[i].applier);
        if (i)
            db_free(self->workers[i].db);
    }
    db_set_waiter(self->request->db, self->request->retry.waiter);
    free(self->workers);
    free(self);
}

struct sender *sender_direct(const struct config *config, const struct plan *plan, size_t jobs,
                             struct plugins *plugins)
{
    jobs = writer_kind_of(plan->request.resource)->needs_order ? 1 : jobs;
    struct directly *self = allocate(1, sizeof *self);
    const struct plan_request *request = &plan->request;
    struct retry retry = { .limit_ms = request->retry.limit_ms, .waiter = { worker_tick, self } };
    *self = (struct directly){ { hand_over, finish, release },
                               request,
                               handoff_new(jobs, apply_on_worker, self, request->retry.waiter),
                               allocate(jobs, sizeof *self->workers),
                               .worker_count = jobs };
    for (size_t i = 0; i < jobs; i++) {
        /* The plan's own connection is idle meanwhile, and a small feed needs no other. */
        struct db *db = i ? db_new(config->database, config->broker.heartbeat_ms, retry.waiter) : request->db;
        db_set_waiter(db, retry.waiter);
        self->workers[i] = (struct worker){ db, applier_new(&(struct applier_settings){
                                                    db, config->max_attempts, plugins, .retry = retry }) };
    }
    return &self->sender;
}

#include "producer/service/jobs.h"

#include "common/base/handoff.h"
#include "common/base/log.h"
#include "common/ledger/lease.h"
#include "common/ledger/requests.h"
#include "producer/run/batch.h"
#include "producer/service/files.h"
#include "producer/service/pool.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <unistd.h>

struct worker {
    struct jobs *jobs;
    struct job *job;
    struct config config;
    struct assignment assignment;
    struct db *db;
    struct error failure;
    bool is_assigned;
    size_t slots;
    atomic_bool is_done;
    pthread_t thread;
    struct worker *next;
};

struct jobs {
    struct service *service;
    pthread_mutex_t mutex, booking;
    struct job *waiting, **last;
    size_t waiting_count, free_slots;
    struct worker *workers;
    int64_t renewed_ms;
};

static void enqueue(struct jobs *jobs, struct job *job)
{
    *jobs->last = job;
    jobs->last = &job->next;
    jobs->waiting_count++;
}

static bool store_dry_run(struct worker *worker, const struct import *import, struct error *err)
{
    struct import numbered = { .options = import->options,
                               .summary = import->summary,
                               .samples = import->samples };
    numbered.summary.source = (char *)import->options->label;
    if (!request_find_dry_run(worker->db, import->options->batch, import->resource, &numbered.summary.run,
                              err))
        return false;
    CLEANUP(freep) char *json = import_json(&numbered);
    return request_end_dry_run(worker->db, numbered.summary.run, numbered.summary.status,
                               numbered.summary.error, &numbered.summary.counts, json, err);
}

static void report(const struct import *import, void *context)
{
    struct worker *worker = context;
    struct retry retry = { .waiter.tick = stop_tick };
    struct error err;
    if (stop_requested())
        return;
    if (import->failed)
        worker->failure = import->failure;
    if (!import->options->dry_run)
        import_log(import);
    while (import->options->dry_run && !store_dry_run(worker, import, &err) && retry_after(&retry, &err))
        ;
}

static void start_waiting(struct jobs *jobs);

static void *work(void *context)
{
    struct worker *worker = context;
    struct jobs *jobs = worker->jobs;
    struct retry retry = { .waiter.tick = stop_tick };
    struct error err;
    worker->db = db_new(worker->config.database, worker->config.broker.heartbeat_ms, retry.waiter);
    if (worker->is_assigned)
        import_all(&worker->config, &worker->assignment.selection, &worker->assignment.options, report,
                   worker);
    /* Runs are left over if the configuration has changed under them. */
    while (!stop_requested() &&
           !request_abandon(worker->db, job_batch(worker->job), worker->failure.message, &err) &&
           retry_after(&retry, &err))
        ;
    if (!stop_requested())
        job_discard(worker->job, jobs->service->folder);
    db_free(worker->db);
    pthread_mutex_lock(&jobs->mutex);
    jobs->free_slots += worker->slots;
    start_waiting(jobs);
    pthread_mutex_unlock(&jobs->mutex);
    worker->is_done = true;
    return NULL;
}

/* Call with the mutex held. In order, since a later job's runs may wait for an earlier one's; and not before
 * the runs of an earlier process are open again. */
static void start_waiting(struct jobs *jobs)
{
    while (jobs->waiting && jobs->free_slots && jobs->renewed_ms && !stop_requested()) {
        struct worker *worker = allocate(1, sizeof *worker);
        *worker = (struct worker){ jobs, jobs->waiting, *jobs->service->config, .next = jobs->workers,
                                   .failure.message = "its resource has left the configuration" };
        if (worker->job->is_refused)
            error_set(&worker->failure, ERROR_FAILED,
                      "the database went away as it was being accepted; send it again");
        /* A service waits out any outage, as far as `timeout` allows. */
        worker->config.give_up_ms = 0;
        worker->is_assigned =
            !worker->job->is_refused &&
            job_assign(worker->job, jobs->service, &worker->config, &worker->assignment, &worker->failure);
        worker->assignment.options.parallel = worker->slots =
            MAX(MIN(worker->assignment.selection.count, jobs->free_slots), 1);
        if (!thread_start(&worker->thread, work, worker, &(struct error){ 0 })) {
            assignment_free(&worker->assignment);
            free(worker);
            return;
        }
        jobs->workers = worker;
        jobs->free_slots -= worker->slots;
        jobs->waiting = worker->job->next;
        jobs->last = jobs->waiting ? jobs->last : &jobs->waiting;
        jobs->waiting_count--;
    }
}

static bool add_dry_runs(const struct config *config, const struct assignment *assignment, struct db *db,
                         struct error *err)
{
    bool booked = db_done(db_script(db, err, DB_BEGIN));
    for (size_t i = 0; i < assignment->selection.count && booked; i++) {
        const struct resource *resource = assignment->selection.items[i];
        CLEANUP(freep)
        char *source =
            import_source_name(&(struct import){ config, resource, .options = &assignment->options });
        booked = request_add_dry_run(db, assignment->options.batch, resource, source, err);
    }
    return booked;
}

static bool book(struct jobs *jobs, struct job *job, bool is_batch, const char *ref, int64_t *first,
                 struct error *err)
{
    const struct config *config = jobs->service->config;
    CLEANUP(assignment_free) struct assignment assignment = { 0 };
    LOAN loan = pool_borrow(jobs->service->pool, err);
    return loan.db && job_assign(job, jobs->service, config, &assignment, err) &&
           job_store(job, jobs->service->folder, err) &&
           (job->dry_run ? add_dry_runs(config, &assignment, loan.db, err)
                         : batch_book(config, &assignment.selection, &assignment.options, loan.db, err)) &&
           request_name(loan.db, job_batch(job), is_batch, job->group, ref, first, err) &&
           db_commit(loan.db, err);
}

bool jobs_submit(struct jobs *jobs, struct job *job, bool is_batch, const char *ref, int64_t *first,
                 struct error *err)
{
    *first = 0;
    pthread_mutex_lock(&jobs->booking);
    bool booked = book(jobs, job, is_batch, ref, first, err);
    /* A commit whose answer was lost has left runs, which later ones would wait for. */
    job->is_refused = !booked;
    if (!booked)
        job_discard(job, jobs->service->folder);
    if (booked || *first) {
        pthread_mutex_lock(&jobs->mutex);
        enqueue(jobs, job);
        start_waiting(jobs);
        pthread_mutex_unlock(&jobs->mutex);
    } else {
        job_free(job);
    }
    pthread_mutex_unlock(&jobs->booking);
    return booked;
}

size_t jobs_waiting(struct jobs *jobs)
{
    pthread_mutex_lock(&jobs->mutex);
    size_t count = jobs->waiting_count;
    pthread_mutex_unlock(&jobs->mutex);
    return count;
}

static void worker_free(struct worker *worker)
{
    pthread_join(worker->thread, NULL);
    assignment_free(&worker->assignment);
    job_free(worker->job);
    free(worker);
}

static bool revive_waiting(struct jobs *jobs, struct db *db)
{
    SQL batches = { 0 };
    pthread_mutex_lock(&jobs->mutex);
    for (const struct job *job = jobs->waiting; job; job = job->next)
        buffer_list(&batches, ",", "%lld", (long long)job_batch(job));
    pthread_mutex_unlock(&jobs->mutex);
    return !batches.length || (db && requests_revive(db, buffer_string(&batches), &(struct error){ 0 }));
}

void jobs_tend(struct jobs *jobs, struct db *db)
{
    bool is_due = !jobs->renewed_ms || clock_ms() - jobs->renewed_ms > LEASE_DURABLE_MS / 10;
    bool is_renewed = is_due && revive_waiting(jobs, db);
    pthread_mutex_lock(&jobs->mutex);
    if (is_renewed)
        jobs->renewed_ms = clock_ms();
    for (struct worker **link = &jobs->workers, *worker; (worker = *link);) {
        if (worker->is_done) {
            *link = worker->next;
            worker_free(worker);
        } else {
            link = &worker->next;
        }
    }
    start_waiting(jobs);
    pthread_mutex_unlock(&jobs->mutex);
}

static bool is_upload_of_a_job(const struct jobs *jobs, const char *name)
{
    const struct job *job = jobs->waiting;
    while (job && strcmp(job->upload ?: "", name) != 0)
        job = job->next;
    return job != NULL;
}

/* The jobs' names start with digits, so they come before the uploads. */
static bool take_up(struct jobs *jobs, const char *name, struct error *err)
{
    CLEANUP(freep) char *path = string_format("%s/%s", jobs->service->folder, name);
    if (fnmatch("[0-9]*" JOB_SUFFIX, name, 0) == 0) {
        struct job *job = job_load(path, err);
        if (job)
            enqueue(jobs, job);
        return job != NULL;
    }
    if (fnmatch("[0-9]*" JOB_SUFFIX UNFINISHED_SUFFIX, name, 0) == 0 ||
        (fnmatch(UPLOAD_PREFIX "[0-9]*", name, 0) == 0 && !is_upload_of_a_job(jobs, name)))
        unlink(path);
    return true;
}

struct jobs *jobs_new(struct service *service, struct error *err)
{
    struct jobs *jobs = allocate(1, sizeof *jobs);
    *jobs = (struct jobs){ service, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                           .last = &jobs->waiting, .free_slots = service->options->parallel };
    CLEANUP(freep) struct dirent **entries = NULL;
    int count = scandir(service->folder, &entries, NULL, alphasort);
    bool is_whole =
        count >= 0 || fail(err, ERROR_CONFIG, "cannot list the folder %s; set state_dir", service->folder);
    for (int i = 0; i < count; i++) {
        is_whole = is_whole && take_up(jobs, entries[i]->d_name, err);
        free(entries[i]);
    }
    if (is_whole)
        return jobs;
    jobs_free(jobs);
    return NULL;
}

void jobs_free(struct jobs *jobs)
{
    pthread_mutex_lock(&jobs->mutex);
    struct worker *workers = TAKE(jobs->workers);
    pthread_mutex_unlock(&jobs->mutex);
    for (struct worker *next; workers; workers = next) {
        next = workers->next;
        worker_free(workers);
    }
    for (struct job *next; jobs->waiting; jobs->waiting = next) {
        next = jobs->waiting->next;
        job_free(jobs->waiting);
    }
    free(jobs);
}

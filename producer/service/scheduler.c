#include "producer/service/scheduler.h"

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

/* A thread that imports the feeds of one submission. It takes `slots` of those that --parallel allows. */
struct runner {
    struct scheduler *scheduler;
    struct submission *submission;
    struct config config;
    struct assignment assignment;
    struct db *db;
    struct error failure;
    bool is_assigned;
    size_t slots;
    atomic_bool is_done;
    pthread_t thread;
    struct runner *next;
};

struct scheduler {
    struct service *service;
    pthread_mutex_t mutex;     /* guards all below */
    pthread_mutex_t numbering; /* keeps the queue in the order of the runs' numbers */
    struct submission *waiting, **last;
    size_t waiting_count, free_slots;
    struct runner *runners;
    int64_t renewed_ms;
};

static void enqueue(struct scheduler *scheduler, struct submission *submission)
{
    *scheduler->last = submission;
    scheduler->last = &submission->next;
    scheduler->waiting_count++;
}

static bool store_dry_run(struct runner *runner, const struct import *import, struct error *err)
{
    struct import numbered = { .options = import->options,
                               .summary = import->summary,
                               .samples = import->samples };
    numbered.summary.source = (char *)import->options->label;
    if (!request_find_dry_run(runner->db, import->options->batch, import->resource, &numbered.summary.run,
                              err))
        return false;
    CLEANUP(freep) char *json = import_json(&numbered);
    return request_end_dry_run(runner->db, numbered.summary.run, numbered.summary.status,
                               numbered.summary.error, &numbered.summary.counts, json, err);
}

static void report(const struct import *import, void *context)
{
    struct runner *runner = context;
    struct retry retry = { .waiter.tick = stop_tick };
    struct error err;
    if (stop_requested())
        return;
    if (import->failed)
        runner->failure = import->failure;
    if (!import->options->dry_run)
        import_log(import);
    while (import->options->dry_run && !store_dry_run(runner, import, &err) && retry_after(&retry, &err))
        ;
}

static void start_waiting(struct scheduler *scheduler);

static void *work(void *context)
{
    struct runner *runner = context;
    struct scheduler *scheduler = runner->scheduler;
    struct retry retry = { .waiter.tick = stop_tick };
    struct error err;
    runner->db = db_new(runner->config.database, runner->config.broker.heartbeat_ms, retry.waiter);
    if (runner->is_assigned)
        import_all(&runner->config, &runner->assignment.selection, &runner->assignment.options, report,
                   runner);
    /* Runs are left over if the configuration has changed under them. */
    while (
        !stop_requested() &&
        !request_abandon(runner->db, submission_batch(runner->submission), runner->failure.message, &err) &&
        retry_after(&retry, &err))
        ;
    if (!stop_requested())
        submission_discard(runner->submission, scheduler->service->folder);
    db_free(runner->db);
    pthread_mutex_lock(&scheduler->mutex);
    scheduler->free_slots += runner->slots;
    start_waiting(scheduler);
    pthread_mutex_unlock(&scheduler->mutex);
    runner->is_done = true;
    return NULL;
}

/* Call with the mutex held. In order, since a later submission's runs may wait for an earlier one's; and not
 * before the runs of an earlier process are open again. */
static void start_waiting(struct scheduler *scheduler)
{
    while (scheduler->waiting && scheduler->free_slots && scheduler->renewed_ms && !stop_requested()) {
        struct runner *runner = allocate(1, sizeof *runner);
        *runner = (struct runner){ scheduler, scheduler->waiting, *scheduler->service->config,
                                   .next = scheduler->runners,
                                   .failure.message = "its resource has left the configuration" };
        if (runner->submission->is_refused)
            error_set(&runner->failure, ERROR_FAILED,
                      "the database went away as it was being accepted; send it again");
        /* A service waits out any outage, as far as `timeout` allows. */
        runner->config.give_up_ms = 0;
        runner->is_assigned = !runner->submission->is_refused &&
                              submission_assign(runner->submission, scheduler->service, &runner->config,
                                                &runner->assignment, &runner->failure);
        runner->assignment.options.parallel = runner->slots =
            MAX(MIN(runner->assignment.selection.count, scheduler->free_slots), 1);
        if (!thread_start(&runner->thread, work, runner, &(struct error){ 0 })) {
            assignment_free(&runner->assignment);
            free(runner);
            return;
        }
        scheduler->runners = runner;
        scheduler->free_slots -= runner->slots;
        scheduler->waiting = runner->submission->next;
        scheduler->last = scheduler->waiting ? scheduler->last : &scheduler->waiting;
        scheduler->waiting_count--;
    }
}

static bool add_dry_runs(const struct config *config, const struct assignment *assignment, struct db *db,
                         struct error *err)
{
    bool recorded = db_done(db_script(db, err, DB_BEGIN));
    for (size_t i = 0; i < assignment->selection.count && recorded; i++) {
        const struct resource *resource = assignment->selection.items[i];
        CLEANUP(freep)
        char *source =
            import_source_name(&(struct import){ config, resource, .options = &assignment->options });
        recorded = request_add_dry_run(db, assignment->options.batch, resource, source, err);
    }
    return recorded;
}

static bool record(struct scheduler *scheduler, struct submission *submission, bool is_batch, const char *ref,
                   int64_t *first, struct error *err)
{
    const struct config *config = scheduler->service->config;
    CLEANUP(assignment_free) struct assignment assignment = { 0 };
    LOAN loan = pool_borrow(scheduler->service->pool, err);
    return loan.db && submission_assign(submission, scheduler->service, config, &assignment, err) &&
           submission_store(submission, scheduler->service->folder, err) &&
           (submission->dry_run
                ? add_dry_runs(config, &assignment, loan.db, err)
                : batch_number_runs(config, &assignment.selection, &assignment.options, loan.db, err)) &&
           request_name(loan.db, submission_batch(submission), is_batch, submission->group, ref, first,
                        err) &&
           db_commit(loan.db, err);
}

bool scheduler_submit(struct scheduler *scheduler, struct submission *submission, bool is_batch,
                      const char *ref, int64_t *first, struct error *err)
{
    *first = 0;
    pthread_mutex_lock(&scheduler->numbering);
    bool recorded = record(scheduler, submission, is_batch, ref, first, err);
    /* A commit whose answer was lost has left runs, which later ones would wait for. */
    submission->is_refused = !recorded;
    if (!recorded)
        submission_discard(submission, scheduler->service->folder);
    if (recorded || *first) {
        pthread_mutex_lock(&scheduler->mutex);
        enqueue(scheduler, submission);
        start_waiting(scheduler);
        pthread_mutex_unlock(&scheduler->mutex);
    } else {
        submission_free(submission);
    }
    pthread_mutex_unlock(&scheduler->numbering);
    return recorded;
}

size_t scheduler_waiting(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->mutex);
    size_t count = scheduler->waiting_count;
    pthread_mutex_unlock(&scheduler->mutex);
    return count;
}

static void runner_free(struct runner *runner)
{
    pthread_join(runner->thread, NULL);
    assignment_free(&runner->assignment);
    submission_free(runner->submission);
    free(runner);
}

static bool revive_waiting(struct scheduler *scheduler, struct db *db)
{
    SQL batches = { 0 };
    pthread_mutex_lock(&scheduler->mutex);
    for (const struct submission *submission = scheduler->waiting; submission; submission = submission->next)
        buffer_list(&batches, ",", "%lld", (long long)submission_batch(submission));
    pthread_mutex_unlock(&scheduler->mutex);
    return !batches.length || (db && requests_revive(db, buffer_string(&batches), &(struct error){ 0 }));
}

void scheduler_tend(struct scheduler *scheduler, struct db *db)
{
    bool is_due = !scheduler->renewed_ms || clock_ms() - scheduler->renewed_ms > LEASE_DURABLE_MS / 10;
    bool is_renewed = is_due && revive_waiting(scheduler, db);
    pthread_mutex_lock(&scheduler->mutex);
    if (is_renewed)
        scheduler->renewed_ms = clock_ms();
    for (struct runner **link = &scheduler->runners, *runner; (runner = *link);) {
        if (runner->is_done) {
            *link = runner->next;
            runner_free(runner);
        } else {
            link = &runner->next;
        }
    }
    start_waiting(scheduler);
    pthread_mutex_unlock(&scheduler->mutex);
}

static bool is_upload_of_a_submission(const struct scheduler *scheduler, const char *name)
{
    const struct submission *submission = scheduler->waiting;
    while (submission && strcmp(submission->upload ?: "", name) != 0)
        submission = submission->next;
    return submission != NULL;
}

/* The submissions' names start with digits, so they come before the uploads. */
static bool take_up(struct scheduler *scheduler, const char *name, struct error *err)
{
    CLEANUP(freep) char *path = string_format("%s/%s", scheduler->service->folder, name);
    if (fnmatch("[0-9]*" SUBMISSION_SUFFIX, name, 0) == 0) {
        struct submission *submission = submission_load(path, err);
        if (submission)
            enqueue(scheduler, submission);
        return submission != NULL;
    }
    if (fnmatch("[0-9]*" SUBMISSION_SUFFIX UNFINISHED_SUFFIX, name, 0) == 0 ||
        (fnmatch(UPLOAD_PREFIX "[0-9]*", name, 0) == 0 && !is_upload_of_a_submission(scheduler, name)))
        unlink(path);
    return true;
}

struct scheduler *scheduler_new(struct service *service, struct error *err)
{
    struct scheduler *scheduler = allocate(1, sizeof *scheduler);
    *scheduler = (struct scheduler){ service, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                     .last = &scheduler->waiting, .free_slots = service->options->parallel };
    CLEANUP(freep) struct dirent **entries = NULL;
    int count = scandir(service->folder, &entries, NULL, alphasort);
    bool is_whole =
        count >= 0 || fail(err, ERROR_CONFIG, "cannot list the folder %s; set state_dir", service->folder);
    for (int i = 0; i < count; i++) {
        is_whole = is_whole && take_up(scheduler, entries[i]->d_name, err);
        free(entries[i]);
    }
    if (is_whole)
        return scheduler;
    scheduler_free(scheduler);
    return NULL;
}

void scheduler_free(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->mutex);
    struct runner *runners = TAKE(scheduler->runners);
    pthread_mutex_unlock(&scheduler->mutex);
    for (struct runner *next; runners; runners = next) {
        next = runners->next;
        runner_free(runners);
    }
    for (struct submission *next; scheduler->waiting; scheduler->waiting = next) {
        next = scheduler->waiting->next;
        submission_free(scheduler->waiting);
    }
    free(scheduler);
}

#include "common/apply/apply.h"

#include "common/apply/poison.h"
#include "common/base/log.h"
#include "common/ledger/schema.h"

#include <sys/param.h>

enum {
    CACHED_TARGETS = 64,         /* runs whose chunks may alternate without the catalogue being read again */
    DEAD_LETTER_DELAY_MS = 5000, /* before a chunk whose dead letter was refused is tried again */
};

struct applier {
    struct applier_settings settings;
    struct target targets[CACHED_TARGETS];
};

static const struct {
    const char *name; /* in feedd.chunk.kind */
    job_work *apply;
    const char *subject; /* for the log; NULL for a chunk, which goes by its number and rows */
} job_kinds[] = {
    [JOB_CHUNK] = { "chunk", apply_chunk, NULL },
    [JOB_DEFERRED] = { "deferred", apply_deferred, "the job for deferred rows" },
    [JOB_REMOVALS] = { "removals", apply_removals, "the job for removals" },
};

/*
 * One job's way through its tries. Each try is a transaction that claims the job anew. It can go wrong in
 * four ways:
 *
 * - The write fails for good, as on a dropped table. The next transaction dead-letters the job.
 * - The database is away. The job is tried again for as long as the applier's `retry` allows.
 * - The job kills its database session or exhausts the server. That looks like an outage, so poison.h weighs
 *   several tries. A chunk that runs out of memory or locks is first halved, down to one row.
 * - The job kills this process. So a job that may have been tried before has an attempt counted and committed
 *   before the write, and is dead-lettered beyond max_attempts. The attempt is refunded if the process
 * survives.
 */
struct progress {
    const struct job *job;
    struct job_key key;
    const char *name; /* "run 17, chunk 3" */
    bool must_count, counted;
    bool is_hopeless;    /* it is to be dead-lettered */
    struct error reason; /* why */
    struct poison_evidence evidence;
    uint32_t rows_done; /* in earlier transactions */
    uint32_t most_rows; /* for one transaction */
    enum job_end end;
};

struct applier *applier_new(const struct applier_settings *settings)
{
    struct applier *applier = allocate(1, sizeof *applier);
    applier->settings = *settings;
    return applier;
}

void applier_free(struct applier *applier)
{
    for (size_t i = 0; i < CACHED_TARGETS; i++)
        target_free(&applier->targets[i]);
    free(applier);
}

struct job job_from_parked(const struct parked *parked)
{
    struct job job = { JOB_CHUNK,
                       parked->header,
                       { parked->body.length ? parked->body.data : NULL, parked->body.length },
                       true };
    while (job.kind + 1 < COUNT_OF(job_kinds) && strcmp(job_kinds[job.kind].name, parked->kind) != 0)
        job.kind++;
    struct chunk_header stored;
    struct error ignored;
    if (chunk_read_header(job.body, &stored, &ignored))
        job.header.row_count = stored.row_count;
    return job;
}

static uint32_t rows_to_write(const struct progress *progress)
{
    return MIN(progress->job->header.row_count - progress->rows_done, progress->most_rows);
}

/* Makes a chunk of the rows for the next transaction. */
static bool cut_part(const struct progress *progress, struct buffer *part, struct error *err)
{
    struct chunk_header header = progress->job->header;
    struct text rows, record;
    enum row_hint hint;
    if (!chunk_open_rows(progress->job->body, &rows, err))
        return false;
    header.row_count = rows_to_write(progress);
    chunk_begin(part);
    for (uint32_t i = 0; i < progress->rows_done + header.row_count && chunk_next_row(&rows, &hint, &record);
         i++)
        if (i >= progress->rows_done)
            chunk_add(part, hint, record);
    chunk_finish(part, &header);
    return true;
}

static bool write_and_commit(struct applier *applier, struct target *target, struct progress *progress,
                             bool *over, struct error *err)
{
    struct db *db = applier->settings.db;
    const struct chunk_header *header = &progress->job->header;
    bool cached = target->run.number == header->run.number && target->run.token == header->run.token;
    bool stale = false, run_has_ended = false;
    if (!cached && !target_load(target, db, applier->settings.plugins, header, err))
        return false;
    if (!target->writer->begin(target->writer, db, &stale, err)) {
        if (stale)
            target_free(target);
        return false;
    }
    struct job job = *progress->job;
    CLEANUP(buffer_free) struct buffer part = { 0 };
    if (rows_to_write(progress) < header->row_count) {
        if (!cut_part(progress, &part, err))
            return false;
        job.body = buffer_text(&part);
    }
    uint32_t done = progress->rows_done + rows_to_write(progress);
    bool is_last = done == header->row_count;
    struct job_result result = { 0 };
    if (!job_kinds[job.kind].apply(target, db, &job, &result, err) ||
        !job_commit(db, &progress->key, &result.counts, result.deferred, is_last ? 0 : done, &run_has_ended,
                    err))
        return false;
    *over = run_has_ended || is_last;
    progress->end = is_last && !run_has_ended ? JOB_APPLIED : JOB_SET_ASIDE;
    return true;
}

/* The locks of a transaction must fit the server's lock table, so fewer rows may succeed where these failed.
 */
static bool halve(struct db *db, const struct target *target, struct progress *progress)
{
    uint32_t rows = rows_to_write(progress);
    if (!db_failed_with(db, OUT_OF_MEMORY) || rows < 2 || !target->writer ||
        target->writer->takes_whole_chunks)
        return false;
    if (progress->most_rows == UINT32_MAX)
        log_warning("%s: the database is out of memory or locks, so it is applied in smaller "
                    "transactions; lower chunk_size or raise max_locks_per_transaction",
                    progress->name);
    progress->most_rows = (rows + 1) / 2;
    return true;
}

/* Refunds a counted attempt. If the commit's answer is lost it is refunded twice, which errs on the safe
 * side. */
static bool commit_uncounted(struct db *db, struct progress *progress, struct error *err)
{
    if (progress->counted && !job_count_attempt(db, &progress->key, -1, &(int64_t){ 0 }, err))
        return false;
    if (!db_commit(db, err))
        return false;
    progress->counted = false;
    return true;
}

static bool park(struct db *db, struct progress *progress, int64_t delay_ms, struct error *err)
{
    return job_park(db, &progress->key, progress->job->body, delay_ms, err) &&
           commit_uncounted(db, progress, err);
}

static bool dead_letter(struct applier *applier, struct progress *progress, struct error *err)
{
    const struct applier_settings *settings = &applier->settings;
    const struct job *job = progress->job;
    const char *reason = progress->reason.message;
    if (settings->dead_letter && job->body.data &&
        !settings->dead_letter(settings->context, job->body, reason, err)) {
        /* Waiting here would keep this consumer from draining the backlog behind an alarm. */
        log_warning("%s: its dead letter must wait: %s", progress->name, err->message);
        return park(settings->db, progress, DEAD_LETTER_DELAY_MS, err);
    }
    if (!job_dead_letter(settings->db, &progress->key, job->header.row_count,
                         settings->dead_letter ? job->body : text_of(NULL), reason, err) ||
        !db_commit(settings->db, err))
        return false;
    if (settings->dead_letter)
        log_error("%s is dead-lettered: %s", progress->name, reason);
    return true;
}

static bool count_attempt(struct applier *applier, struct progress *progress, struct error *err)
{
    int64_t attempts = 0;
    if (!job_count_attempt(applier->settings.db, &progress->key, 1, &attempts, err))
        return false;
    progress->must_count = false;
    progress->counted = true;
    progress->is_hopeless = attempts > applier->settings.max_attempts;
    error_set(&progress->reason, ERROR_FAILED,
              "the chunk keeps killing consumers: %lld attempts (max_attempts) ended with their death; see "
              "their logs",
              (long long)applier->settings.max_attempts);
    return db_commit(applier->settings.db, err);
}

/* One transaction. `*over` stays false if the job needs another. */
static bool step(struct applier *applier, struct progress *progress, bool after_outage, bool *over,
                 struct error *err)
{
    struct db *db = applier->settings.db;
    const struct chunk_header *header = &progress->job->header;
    enum claim claim;
    if (!job_claim(db, &progress->key, &claim, &progress->rows_done, err))
        return false;
    if (claim == CLAIM_DROP || claim == CLAIM_UNKNOWN) {
        progress->end = claim == CLAIM_DROP ? JOB_SET_ASIDE : JOB_UNKNOWN;
        return *over = true;
    }
    if (claim == CLAIM_WAIT)
        return *over = park(db, progress, 0, err);
    if (!progress->is_hopeless && !poison_judge(&progress->evidence, db, applier->settings.max_attempts,
                                                &progress->is_hopeless, &progress->reason, err))
        return false;
    if (progress->is_hopeless)
        return *over = dead_letter(applier, progress, err);
    if (progress->must_count)
        return count_attempt(applier, progress, err);
    /* The job did not kill this process, so refund its attempt. */
    if (after_outage && progress->counted)
        return commit_uncounted(db, progress, err);
    struct target *target = &applier->targets[(uint64_t)header->run.number % CACHED_TARGETS];
    if (write_and_commit(applier, target, progress, over, err) || halve(db, target, progress)) {
        progress->evidence = (struct poison_evidence){ 0 };
        return true;
    }
    if (err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED) {
        poison_note_failed_write(&progress->evidence, db, err);
        return false;
    }
    target_free(target);
    progress->reason = *err;
    return progress->is_hopeless = true;
}

static enum job_end try_until_over(struct applier *applier, const struct job *job, struct error *err)
{
    struct db *db = applier->settings.db;
    long long run = job->header.run.number;
    const char *subject = job_kinds[job->kind].subject;
    PIECE name = subject ? string_format("run %lld, %s", run, subject)
                         : string_format("run %lld, chunk %u", run, job->header.number);
    struct progress progress = { job,
                                 { job->header.run, job_kinds[job->kind].name, job->header.number },
                                 name,
                                 .must_count = job->tried_before,
                                 .most_rows = UINT32_MAX,
                                 .end = JOB_SET_ASIDE };
    struct retry retry = applier->settings.retry;
    for (bool over = false; !over;) {
        bool stepped = step(applier, &progress, retry.first_failure_ms != 0, &over, err);
        db_rollback(db);
        if (stepped)
            continue;
        /* Trouble with the ledger itself, a changed password say, is no fault of the chunk's. */
        struct error ignored;
        progress.evidence.failures++;
        if (err->kind == ERROR_FAILED && schema_migrate(db, &ignored))
            error_prefix(err, "the schema feedd");
        if (err->kind != ERROR_STOPPED)
            err->kind = ERROR_TRANSIENT;
        error_prefix(err, "%s", name);
        if (!retry_after(&retry, err))
            return JOB_ABANDONED;
    }
    if (progress.end == JOB_UNKNOWN)
        error_set(
            err, ERROR_FAILED,
            "a consumer of another database took the chunk, and does not know run %lld; give producer and "
            "consumers the same database, or each database its own queue",
            run);
    return progress.end;
}

enum job_end applier_run(struct applier *applier, const struct job *job, struct error *err)
{
    log_about(job->header.run.number, job->header.number);
    enum job_end end = try_until_over(applier, job, err);
    /* Under --direct the producer's summary says enough. */
    bool is_logged = end == JOB_APPLIED && applier->settings.dead_letter;
    if (is_logged && job_kinds[job->kind].subject)
        log_info("applied %s", job_kinds[job->kind].subject);
    else if (is_logged)
        log_info("applied %u %s", job->header.row_count, job->header.row_count == 1 ? "row" : "rows");
    log_about(0, 0);
    return end;
}

bool apply_parked_jobs(const struct applier_settings *settings, int64_t own_run, struct error *err)
{
    CLEANUP(applier_freep) struct applier *applier = applier_new(settings);
    for (;;) {
        CLEANUP(parked_free) struct parked parked = { 0 };
        if (!job_take_parked(settings->db, &(struct strings){ 0 }, own_run, &parked, err))
            return false;
        if (!parked.kind)
            return true;
        struct job job = job_from_parked(&parked);
        if (applier_run(applier, &job, err) == JOB_ABANDONED)
            return false;
    }
}

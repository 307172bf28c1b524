#include "common/apply/apply.h"

#include "common/apply/poison.h"
#include "common/apply/rows.h"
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

/* One job's way through its tries. */
struct progress {
    const struct job *job;
    bool must_count, counted;
    bool doomed;
    struct error doom;
    struct strikes strikes;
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
    struct job job = { parked->header,
                       { parked->body.length ? parked->body.data : NULL, parked->body.length },
                       true };
    struct chunk_header stored;
    struct error ignored;
    if (chunk_read_header(job.body, &stored, &ignored))
        job.header.row_count = stored.row_count;
    return job;
}

static bool land(const struct target *target, struct db *db, const struct job *job, struct landed *landed,
                 struct error *err)
{
    uint32_t number = job->header.number;
    return number == LAST_PASS ? land_last_pass(target, db, landed, err)
           : number == SURVEY  ? land_removals(target, db, err)
                               : land_chunk(target, db, number, job->body, landed, err);
}

static uint32_t rows_to_land(const struct progress *progress)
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
    header.row_count = rows_to_land(progress);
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
    bool stale = false, fenced = false;
    if (!cached && !target_load(target, db, applier->settings.plugins, header, err))
        return false;
    if (!target->writer->begin(target->writer, db, &stale, err)) {
        if (stale)
            target_free(target);
        return false;
    }
    struct job job = *progress->job;
    CLEANUP(buffer_free) struct buffer part = { 0 };
    if (rows_to_land(progress) < header->row_count) {
        if (!cut_part(progress, &part, err))
            return false;
        job.body = buffer_text(&part);
    }
    uint32_t done = progress->rows_done + rows_to_land(progress);
    bool is_last = done == header->row_count;
    struct landed landed = { 0 };
    if (!land(target, db, &job, &landed, err) ||
        !chunk_commit(db, header, &landed.counts, landed.deferred, is_last ? 0 : done, &fenced, err))
        return false;
    *over = fenced || is_last;
    progress->end = is_last && !fenced ? JOB_APPLIED : JOB_SET_ASIDE;
    return true;
}

/* The locks of a transaction must fit the server's lock table, so fewer rows may land where these did not. */
static bool halve(struct db *db, const struct target *target, struct progress *progress)
{
    uint32_t rows = rows_to_land(progress);
    if (!db_failed_with(db, OUT_OF_MEMORY) || rows < 2 || !target->writer ||
        target->writer->takes_whole_chunks)
        return false;
    if (progress->most_rows == UINT32_MAX)
        log_warning("run %lld, chunk %u: the database is out of memory or locks, so it is applied in smaller "
                    "transactions; lower chunk_size or raise max_locks_per_transaction",
                    (long long)target->run.number, progress->job->header.number);
    progress->most_rows = (rows + 1) / 2;
    return true;
}

/* If the commit's answer is lost, this is done twice: better than a chunk that pays for an outage. */
static bool commit_uncounted(struct db *db, struct progress *progress, struct error *err)
{
    if (progress->counted && !chunk_count_attempt(db, &progress->job->header, -1, &(int64_t){ 0 }, err))
        return false;
    if (!db_commit(db, err))
        return false;
    progress->counted = false;
    return true;
}

static bool park(struct db *db, struct progress *progress, int64_t delay_ms, struct error *err)
{
    return chunk_park(db, &progress->job->header, progress->job->body, delay_ms, err) &&
           commit_uncounted(db, progress, err);
}

static bool bury(struct applier *applier, struct progress *progress, struct error *err)
{
    const struct applier_settings *settings = &applier->settings;
    const struct job *job = progress->job;
    const char *reason = progress->doom.message;
    if (settings->dead_letter && job->body.data &&
        !settings->dead_letter(settings->context, job->body, reason, err)) {
        /* Waiting here would keep this consumer from draining the backlog behind an alarm. */
        log_warning("run %lld, chunk %u: its dead letter must wait: %s", (long long)job->header.run.number,
                    job->header.number, err->message);
        return park(settings->db, progress, DEAD_LETTER_DELAY_MS, err);
    }
    if (!chunk_bury(settings->db, &job->header, settings->dead_letter ? job->body : text_of(NULL), reason,
                    err) ||
        !db_commit(settings->db, err))
        return false;
    if (settings->dead_letter)
        log_error("run %lld, chunk %u is dead-lettered: %s", (long long)job->header.run.number,
                  job->header.number, reason);
    return true;
}

static bool count_attempt(struct applier *applier, struct progress *progress, struct error *err)
{
    int64_t attempts = 0;
    if (!chunk_count_attempt(applier->settings.db, &progress->job->header, 1, &attempts, err))
        return false;
    progress->must_count = false;
    progress->counted = true;
    progress->doomed = attempts > applier->settings.max_attempts;
    error_set(&progress->doom, ERROR_FAILED,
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
    if (!chunk_claim(db, header, &claim, &progress->rows_done, err))
        return false;
    if (claim == CLAIM_DROP || claim == CLAIM_UNKNOWN) {
        progress->end = claim == CLAIM_DROP ? JOB_SET_ASIDE : JOB_UNKNOWN;
        return *over = true;
    }
    if (claim == CLAIM_WAIT)
        return *over = park(db, progress, 0, err);
    if (!progress->doomed && !strikes_judge(&progress->strikes, db, applier->settings.max_attempts,
                                            &progress->doomed, &progress->doom, err))
        return false;
    if (progress->doomed)
        return *over = bury(applier, progress, err);
    if (progress->must_count)
        return count_attempt(applier, progress, err);
    /* To be here after an outage is to have survived the chunk. */
    if (after_outage && progress->counted)
        return commit_uncounted(db, progress, err);
    struct target *target = &applier->targets[(uint64_t)header->run.number % CACHED_TARGETS];
    if (write_and_commit(applier, target, progress, over, err) || halve(db, target, progress)) {
        progress->strikes = (struct strikes){ 0 };
        return true;
    }
    if (err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED) {
        strikes_note_failed_write(&progress->strikes, db, err);
        return false;
    }
    target_free(target);
    progress->doom = *err;
    return progress->doomed = true;
}

static enum job_end see_through(struct applier *applier, const struct job *job, struct error *err)
{
    struct db *db = applier->settings.db;
    struct progress progress = { job, .must_count = job->tried_before, .most_rows = UINT32_MAX,
                                 .end = JOB_SET_ASIDE };
    struct retry retry = applier->settings.retry;
    for (bool over = false; !over;) {
        bool stepped = step(applier, &progress, retry.first_failure_ms != 0, &over, err);
        db_rollback(db);
        if (stepped)
            continue;
        /* Trouble with the ledger itself, a changed password say, is no fault of the chunk's. */
        struct error ignored;
        progress.strikes.failures++;
        if (err->kind == ERROR_FAILED && schema_migrate(db, &ignored))
            error_prefix(err, "the schema feedd");
        if (err->kind != ERROR_STOPPED)
            err->kind = ERROR_TRANSIENT;
        error_prefix(err, "run %lld, chunk %u", (long long)job->header.run.number, job->header.number);
        if (!retry_after(&retry, err))
            return JOB_ABANDONED;
    }
    if (progress.end == JOB_UNKNOWN)
        error_set(
            err, ERROR_FAILED,
            "a consumer of another database took the chunk, and does not know run %lld; give producer and "
            "consumers the same database, or each database its own queue",
            (long long)job->header.run.number);
    return progress.end;
}

enum job_end applier_run(struct applier *applier, const struct job *job, struct error *err)
{
    uint32_t number = job->header.number;
    log_about(job->header.run.number, number < SURVEY ? number : 0);
    enum job_end end = see_through(applier, job, err);
    if (end == JOB_APPLIED && applier->settings.dead_letter && job->body.data)
        log_info("applied %u %s", job->header.row_count, job->header.row_count == 1 ? "row" : "rows");
    else if (end == JOB_APPLIED && applier->settings.dead_letter)
        log_info(number == LAST_PASS ? "applied the last pass"
                 : number == SURVEY  ? "surveyed the missing rows"
                                     : "applied removals");
    log_about(0, 0);
    return end;
}

bool applier_take_parked(struct applier *applier, int64_t own_run, bool *found, struct error *err)
{
    struct parked parked = { 0 };
    bool well = chunk_take_parked(applier->settings.db, &(struct strings){ 0 }, own_run, &parked, err);
    struct job job = job_from_parked(&parked);
    *found = well && parked.found;
    well = well && (!*found || applier_run(applier, &job, err) != JOB_ABANDONED);
    buffer_free(&parked.body);
    return well;
}

/*
 * The job that writes a run's deferred rows: those that another row stood in the way of, through a second
 * unique index or a reference within the table. One consumer does it, in an order that timing cannot alter.
 *
 * A unique value goes to the first row in the file that claims it. Rows that claim a value after an earlier
 * row are "contested", and get their turn only when no other row can move. So the job repeats two steps while
 * any row gets written: it writes the uncontested rows, each after the row that makes way for it, and then
 * tries the contested ones. What is left then is rejected.
 */
#include "common/apply/job_writer.h"
#include "common/apply/unblock.h"
#include "common/ledger/deferred.h"

/* Bounds the memory for ordering blocked rows. Any more are written by the plain passes over all rows. */
enum { MOST_BLOCKED = 1 << 18 };

struct deferred_job {
    struct job_writer writer;
    int64_t settled; /* rows that have left feedd.deferred since this was last zeroed */
    int64_t admitted;
    bool any_stuck;
    struct counts before_trial;
    struct blocked_row *blocked;
    size_t blocked_count;
    struct buffer chosen; /* ordinals to write next */
    size_t chosen_bytes;
};

static void deferred_job_free(struct deferred_job *job)
{
    job_writer_free(&job->writer);
    free(job->blocked);
    buffer_free(&job->chosen);
}

static void list_ordinal(struct converter *converter, struct text encoded, struct buffer *ordinals)
{
    struct record record;
    if (converter_decode(converter, encoded, &record))
        buffer_list(ordinals, ",", "%llu", (unsigned long long)record.ordinal);
}

static bool write_records(struct deferred_job *job, struct text records, struct error *err)
{
    struct job_writer *writer = &job->writer;
    CLEANUP(buffer_free) struct buffer ordinals = { 0 };
    writer->stuck.length = 0;
    for (struct text encoded; record_take(&records, &encoded);) {
        list_ordinal(writer->loop.converter, encoded, &ordinals);
        if (!write_loop_add(&writer->loop, encoded, ROW_UNKNOWN, err))
            return false;
    }
    if (!write_loop_flush(&writer->loop, err))
        return false;
    job->any_stuck |= writer->stuck.length > 0;
    return deferred_remove(writer->loop.db, writer->run, buffer_string(&ordinals),
                           buffer_string(&writer->stuck), &job->settled, err);
}

static bool each_deferred(struct deferred_job *job, bool with_contested, bool backwards,
                          bool (*take)(struct deferred_job *, struct text, struct error *), struct error *err)
{
    struct deferred_cursor cursor = { job->writer.run, with_contested, backwards, -1 };
    CLEANUP(buffer_free) struct buffer records = { 0 };
    while (deferred_read(job->writer.loop.db, &cursor, &records, err)) {
        if (!records.length)
            return true;
        if (!take(job, buffer_text(&records), err))
            return false;
    }
    return false;
}

static bool find_blocked(struct deferred_job *job, struct text records, struct error *err)
{
    struct job_writer *writer = &job->writer;
    struct rowset *rowset = &writer->loop.rowset;
    /* Each has been converted before, so none is refused here. */
    for (struct text encoded; record_take(&records, &encoded);) {
        if (!rowset_add(rowset, writer->loop.converter, encoded, ROW_UNKNOWN, &writer->loop.outcome, err))
            return false;
        if (records.length && !rowset_is_full(rowset))
            continue;
        DB_RESULT result =
            writer->loop.writer->find_holders(writer->loop.writer, writer->loop.db, rowset, err);
        for (int i = 0; i < PQntuples(result) && job->blocked_count < MOST_BLOCKED; i++) {
            const struct row *row = &rowset->rows[db_int(result, i, "n")];
            *APPEND(job->blocked, job->blocked_count) =
                (struct blocked_row){ row->ordinal, db_int(result, i, "stored"), db_int(result, i, "holder"),
                                      .bytes = (uint32_t)row->record.length };
        }
        rowset_free(rowset);
        if (!result && err->kind != ERROR_ROW && err->kind != ERROR_FAILED)
            return false;
    }
    return true;
}

static bool write_chosen(struct deferred_job *job, struct error *err)
{
    CLEANUP(buffer_free) struct buffer records = { 0 };
    bool written = !job->chosen.length || (deferred_fetch(job->writer.loop.db, job->writer.run,
                                                          buffer_string(&job->chosen), &records, err) &&
                                           write_records(job, buffer_text(&records), err));
    job->chosen.length = job->chosen_bytes = 0;
    return written;
}

/* Rows that swap values in a ring get a statement to themselves, which a deferrable constraint lets through.
 */
static bool choose(void *context, struct blocked_row *const *blocked, size_t count, bool ring,
                   struct error *err)
{
    struct deferred_job *job = context;
    if (ring && !write_chosen(job, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        buffer_list(&job->chosen, ",", "%llu", (unsigned long long)blocked[i]->ordinal);
        job->chosen_bytes += blocked[i]->bytes;
        if ((job->chosen_bytes >= CHUNK_TARGET_BYTES || (ring && i + 1 == count)) && !write_chosen(job, err))
            return false;
    }
    return true;
}

static bool write_in_turn(struct deferred_job *job, struct error *err)
{
    job->blocked_count = 0;
    return each_deferred(job, false, false, find_blocked, err) &&
           order_blocked_rows(job->blocked, job->blocked_count, choose, job, err) && write_chosen(job, err);
}

/* Rows whose blocker is not known, such as children of deferred parents, form chains. Passing over them in
 * both directions in turn resolves a chain quickly from either end. */
static bool write_first_claimants(struct deferred_job *job, struct error *err)
{
    for (bool backwards = false;; backwards = !backwards) {
        job->settled = 0;
        job->any_stuck = false;
        if (!write_in_turn(job, err) || !each_deferred(job, false, backwards, write_records, err))
            return false;
        if (!job->settled || !job->any_stuck)
            return true;
    }
}

static bool begin_trial(struct deferred_job *job, struct error *err)
{
    job->before_trial = job->writer.loop.outcome.counts;
    return db_done(db_script(job->writer.loop.db, err, "SAVEPOINT feedd_trial"));
}

static bool undo_trial(struct deferred_job *job, struct error *err)
{
    job->writer.loop.outcome.counts = job->before_trial;
    return db_done(db_script(job->writer.loop.db, err, "ROLLBACK TO feedd_trial; RELEASE feedd_trial"));
}

/* Tries each contested row alone and rolls back. Those that succeed are marked as uncontested. */
static bool admit_records(struct deferred_job *job, struct text records, struct error *err)
{
    struct job_writer *writer = &job->writer;
    CLEANUP(buffer_free) struct buffer ordinals = { 0 };
    writer->stuck.length = 0;
    for (struct text encoded; record_take(&records, &encoded);) {
        list_ordinal(writer->loop.converter, encoded, &ordinals);
        if (!begin_trial(job, err) || !write_loop_add(&writer->loop, encoded, ROW_UNKNOWN, err) ||
            !write_loop_flush(&writer->loop, err) || !undo_trial(job, err))
            return false;
    }
    return deferred_admit(writer->loop.db, writer->run, buffer_string(&ordinals),
                          buffer_string(&writer->stuck), &job->admitted, err);
}

/*
 * Tries the contested rows. An update among them may free a value that an earlier row has just failed to get,
 * and a later row must not take it. Where that may have happened, all is rolled back, and only the rows whose
 * values are free already are written.
 */
static bool write_later_claimants(struct deferred_job *job, struct error *err)
{
    job->settled = job->admitted = 0;
    job->any_stuck = false;
    if (!begin_trial(job, err) || !each_deferred(job, true, false, write_records, err))
        return false;
    if (!job->any_stuck || job->writer.loop.outcome.counts.updated == job->before_trial.updated)
        return db_done(db_script(job->writer.loop.db, err, "RELEASE feedd_trial"));
    job->settled = 0;
    return undo_trial(job, err) && each_deferred(job, true, false, admit_records, err) &&
           (!job->admitted || each_deferred(job, false, false, write_records, err));
}

bool apply_deferred(const struct target *target, struct db *db, const struct job *claimed,
                    struct job_result *result, struct error *err)
{
    (void)claimed;
    CLEANUP(deferred_job_free)
    struct deferred_job job = { .writer = job_writer_start(target, db, CONFLICTS_STAY_DEFERRED) };
    do {
        if (!write_first_claimants(&job, err) || !write_later_claimants(&job, err))
            return false;
    } while (job.settled);
    job.writer.conflicts = CONFLICTS_ARE_REJECTED;
    job.writer.loop.outcome.is_last_try = true;
    if (!each_deferred(&job, true, false, write_records, err))
        return false;
    *result = (struct job_result){ .counts = job.writer.loop.outcome.counts };
    return true;
}

#include "producer/deliver/dry_run.h"

#include "common/write/write_loop.h"
#include "producer/deliver/dry_run_writer.h"

struct dry_run {
    struct sender sender;
    struct plan *plan;
    struct writer *writer;
    struct summary *summary;
    bool has_keyless_rejects;
};

/* One try at a chunk, which counts only if it gets to the end. */
struct chunk_try {
    struct write_loop loop; /* first, so that `refuse` finds the rest */
    struct summary rejects;
    bool has_keyless_rejects;
};

static void chunk_try_free(struct chunk_try *chunk_try)
{
    summary_free(&chunk_try->rejects);
    write_loop_free(&chunk_try->loop);
}

static void note_reject(struct summary *summary, uint64_t line, const struct fault *fault)
{
    summary_add_group(summary, &(struct reject_group){ (char *)fault->column, (char *)fault->reason,
                                                       (char *)fault->message, 1, (int64_t)line });
}

static void refuse(struct outcome *outcome, const struct row *row, const struct fault *fault,
                   bool in_conflict)
{
    (void)in_conflict;
    outcome->counts.rejected++;
    ((struct chunk_try *)outcome)->has_keyless_rejects |= fault->hides_key;
    note_reject(&((struct chunk_try *)outcome)->rejects, row->line, fault);
}

static bool try_chunk(struct dry_run *dry_run, struct text chunk, struct error *err)
{
    struct db *db = dry_run->plan->request.db;
    CLEANUP(chunk_try_free)
    struct chunk_try chunk_try = {
        .loop = { { .refuse = refuse }, dry_run->writer, dry_run->plan->converter, .db = db }
    };
    bool stale = false;
    if (!db_done(db_script(db, err, DB_BEGIN)) || !dry_run->writer->begin(dry_run->writer, db, &stale, err))
        return stale ? fail(err, ERROR_FAILED, "%s; run it again", err->message) : false;
    if (!write_loop_chunk(&chunk_try.loop, chunk, err))
        return false;
    counts_add(&dry_run->summary->counts, &chunk_try.loop.outcome.counts);
    dry_run->has_keyless_rejects |= chunk_try.has_keyless_rejects;
    for (size_t i = 0; i < chunk_try.rejects.group_count; i++)
        summary_add_group(dry_run->summary, &chunk_try.rejects.groups[i]);
    return true;
}

static bool count_chunk(struct sender *sender, const struct chunk_header *header, struct buffer *chunk,
                        struct error *err)
{
    (void)header;
    struct dry_run *dry_run = (struct dry_run *)sender;
    for (struct retry retry = dry_run->plan->request.retry;;) {
        bool counted = try_chunk(dry_run, buffer_text(chunk), err);
        db_rollback(dry_run->plan->request.db);
        if (counted || !retry_after(&retry, err))
            return counted;
    }
}

static bool note_planned_reject(void *context, struct entry *entry, struct text encoded, struct error *err)
{
    (void)entry, (void)err;
    struct dry_run *dry_run = context;
    struct record record;
    struct fault fault;
    plan_convert(dry_run->plan, encoded, &record, &fault);
    note_reject(dry_run->summary, record.line, &fault);
    dry_run->has_keyless_rejects |= fault.hides_key;
    return true;
}

static bool try_removals(struct dry_run *dry_run, struct error *err)
{
    struct plan *plan = dry_run->plan;
    struct db *db = plan->request.db;
    struct summary *summary = dry_run->summary;
    CLEANUP(removals_free)
    struct removals removals = { .read = plan->counts.read,
                                 .has_keyless_rejects = dry_run->has_keyless_rejects };
    for (size_t i = 0; i < plan->request.neighbours->count; i++)
        strings_add(&removals.neighbours, plan->request.neighbours->items[i]);
    bool tried = db_done(db_script(db, err, DB_BEGIN)) && keys_create_temporary(db, err) &&
                 missing_rows_store(plan, &removals, err) &&
                 (removals.is_listed || removals_list(db, plan->mapping, &removals, err)) &&
                 removals_apply(db, plan->mapping, &removals, err);
    db_rollback(db);
    if (!tried)
        return false;
    summary->missing = removals.missing;
    summary->counts.removed = removals.hold ? 0 : removals.missing;
    summary->hold = TAKE(removals.hold);
    summary->sample = removals.sample;
    summary->losses = removals.losses;
    removals.sample = (struct strings){ 0 };
    removals.losses = (struct losses){ 0 };
    return true;
}

static bool finish(struct sender *sender, struct error *err)
{
    struct dry_run *dry_run = (struct dry_run *)sender;
    struct retry retry = dry_run->plan->request.retry;
    if (!plan_each(dry_run->plan, STATE(ENTRY_REJECTED), note_planned_reject, dry_run, err))
        return false;
    while (missing_rows_is_possible(dry_run->plan) && !try_removals(dry_run, err))
        if (!retry_after(&retry, err))
            return false;
    return true;
}

bool dry_run_plan(struct plan *plan, struct summary *summary, struct samples *samples, struct error *err)
{
    CLEANUP(writer_freep) struct writer *writer = dry_run_writer_new(plan->mapping, samples);
    struct dry_run dry_run = { { count_chunk, finish, NULL }, plan, writer, .summary = summary };
    summary->counts = plan->counts;
    return sender_send_plan(&dry_run.sender, plan, &(uint32_t){ 0 }, err);
}

#include "producer/deliver/dry_run.h"

#include "common/write/writer.h"

struct preview {
    struct sender sender;
    struct plan *plan;
    struct writer *writer;
    struct summary *summary;
    struct samples *samples;
    struct buffer values;
    bool has_keyless_rejects;
};

/* One try at a chunk, which counts only if it gets to the end. */
struct look {
    struct outcome outcome;
    struct summary rejects;
    bool has_keyless_rejects;
    struct rowset rowset;
};

static void look_free(struct look *look)
{
    summary_free(&look->rejects);
    rowset_free(&look->rowset);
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
    ((struct look *)outcome)->has_keyless_rejects |= fault->hides_key;
    note_reject(&((struct look *)outcome)->rejects, row->line, fault);
}

static void add_sample(struct samples *samples, const struct mapping *mapping, const struct rowset *rowset,
                       const PGresult *result, int row)
{
    struct sample *sample = APPEND(samples->items, samples->count);
    *sample = (struct sample){ rowset->rows[db_int(result, row, "n")].line,
                               .is_new = db_bool(result, row, "absent") };
    for (int i = 0; 2 + 2 * i < PQnfields(result); i++) {
        const char *stored = PQgetisnull(result, row, 2 + 2 * i) ? NULL : PQgetvalue(result, row, 2 + 2 * i);
        const char *fed = PQgetisnull(result, row, 3 + 2 * i) ? NULL : PQgetvalue(result, row, 3 + 2 * i);
        bool in_key = mapping->columns[i].key != NULL;
        if (in_key || (stored && fed ? strcmp(stored, fed) != 0 : stored != fed))
            *APPEND(sample->values, sample->value_count) =
                (struct sample_value){ string_copy(mapping->columns[i].column->name), string_copy(stored),
                                       string_copy(fed), in_key };
    }
}

static bool look_at_rowset(struct preview *preview, struct look *look, struct error *err)
{
    struct db *db = preview->plan->request.db;
    if (!preview->writer->write(preview->writer, db, &look->rowset, &look->outcome, err))
        return false;
    size_t wanted = MOST_SAMPLES - preview->samples->count;
    DB_RESULT result = wanted ? writer_sample(preview->writer, db, &look->rowset, wanted, err) : NULL;
    for (int i = 0; i < PQntuples(result); i++)
        add_sample(preview->samples, preview->plan->mapping, &look->rowset, result, i);
    rowset_free(&look->rowset);
    return result || !wanted;
}

static bool look_at_chunk(struct preview *preview, struct text chunk, struct error *err)
{
    struct db *db = preview->plan->request.db;
    CLEANUP(look_free) struct look look = { .outcome.refuse = refuse };
    struct text rows, record;
    bool stale = false;
    if (!chunk_open_rows(chunk, &rows, err) ||
        !db_done(db_script(db, err, DB_BEGIN "; SET TRANSACTION READ ONLY")) ||
        !preview->writer->begin(preview->writer, db, &stale, err))
        return stale ? fail(err, ERROR_FAILED, "%s; run it again", err->message) : false;
    for (enum row_hint hint; chunk_next_row(&rows, &hint, &record);)
        if (!rowset_add(&look.rowset, preview->plan->mapping, record, hint, &look.outcome, err) ||
            ((rowset_is_full(&look.rowset) || !rows.length) && !look_at_rowset(preview, &look, err)))
            return false;
    counts_add(&preview->summary->counts, &look.outcome.counts);
    preview->has_keyless_rejects |= look.has_keyless_rejects;
    for (size_t i = 0; i < look.rejects.group_count; i++)
        summary_add_group(preview->summary, &look.rejects.groups[i]);
    return true;
}

static bool look(struct sender *sender, const struct chunk_header *header, struct buffer *chunk,
                 struct error *err)
{
    struct preview *preview = (struct preview *)sender;
    /* A plugin cannot be asked without writing. */
    if (!preview->writer) {
        preview->summary->counts.inserted += header->row_count;
        return true;
    }
    for (struct retry retry = preview->plan->request.retry;;) {
        bool looked = look_at_chunk(preview, buffer_text(chunk), err);
        db_rollback(preview->plan->request.db);
        if (looked || !retry_after(&retry, err))
            return looked;
    }
}

static bool note_planned_reject(void *context, struct entry *entry, struct text encoded, struct error *err)
{
    (void)entry, (void)err;
    struct preview *preview = context;
    struct record record;
    struct fault fault;
    plan_convert(preview->plan, encoded, &record, &preview->values, &fault);
    note_reject(preview->summary, record.line, &fault);
    preview->has_keyless_rejects |= fault.hides_key;
    return true;
}

static bool try_removals(struct preview *preview, struct error *err)
{
    struct plan *plan = preview->plan;
    struct db *db = plan->request.db;
    struct summary *summary = preview->summary;
    CLEANUP(removals_free)
    struct removals removals = { .read = plan->counts.read,
                                 .has_keyless_rejects = preview->has_keyless_rejects };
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
    struct preview *preview = (struct preview *)sender;
    struct retry retry = preview->plan->request.retry;
    if (!plan_each(preview->plan, STATE(ENTRY_REJECTED), note_planned_reject, preview, err))
        return false;
    while (missing_rows_is_possible(preview->plan) && !try_removals(preview, err))
        if (!retry_after(&retry, err))
            return false;
    return true;
}

static void release(struct sender *sender)
{
    struct preview *preview = (struct preview *)sender;
    writer_freep(&preview->writer);
    buffer_free(&preview->values);
}

bool preview_plan(struct plan *plan, struct summary *summary, struct samples *samples, struct error *err)
{
    struct preview preview = { { look, finish, release },
                               plan,
                               plan->request.resource->writer ? NULL : postgres_writer_new(plan->mapping, 0),
                               summary,
                               .samples = samples };
    CLEANUP(sender_freep) struct sender *sender = &preview.sender;
    summary->counts = plan->counts;
    return sender_send_plan(sender, plan, &(uint32_t){ 0 }, err);
}

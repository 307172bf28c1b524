#include "common/apply/land.h"

#include "common/ledger/chunks.h"
#include "common/ledger/deferred.h"
#include "common/ledger/rejects.h"

bool target_load(struct target *target, struct db *db, const struct chunk_header *chunk, struct error *err)
{
    target_free(target);
    CLEANUP(freep) char *settings = chunk_settings(db, chunk, err);
    CLEANUP(resource_freep) struct resource *resource = settings ? resource_parse(settings, err) : NULL;
    if (!resource)
        return false;
    target->table = table_describe(db, resource->table, err);
    target->mapping = target->table ? mapping_new(db, TAKE(resource), target->table, err) : NULL;
    if (!target->mapping)
        return false;
    target->writer = writer_new(target->mapping, false);
    target->run = chunk->run;
    return true;
}

void target_free(struct target *target)
{
    writer_freep(&target->writer);
    mapping_freep(&target->mapping);
    table_freep(&target->table);
    *target = (struct target){ 0 };
}

struct landing {
    struct outcome outcome; /* first, so that `refuse` finds the rest */
    const struct target *target;
    struct db *db;
    enum { CONFLICTS_ARE_DEFERRED, CONFLICTS_STAY_DEFERRED, CONFLICTS_ARE_REJECTED } conflicts;
    struct batch batch;
    struct rejects rejects;
    struct buffer deferred, stuck;
    int64_t deferred_count;
};

static void landing_free(struct landing *landing)
{
    batch_free(&landing->batch);
    rejects_free(&landing->rejects);
    buffer_free(&landing->deferred);
    buffer_free(&landing->stuck);
}

static void refuse(struct outcome *outcome, const struct row *row, const struct fault *fault,
                   bool in_conflict)
{
    struct landing *landing = (struct landing *)outcome;
    int64_t run = landing->target->run.number;
    if (!in_conflict || landing->conflicts == CONFLICTS_ARE_REJECTED) {
        rejects_add(&landing->rejects, landing->db, run, row->ordinal, row->line, row->record, fault);
        outcome->counts.rejected++;
    } else if (landing->conflicts == CONFLICTS_ARE_DEFERRED) {
        deferred_add(&landing->deferred, run, row->ordinal, row->hint == ROW_CONTESTED, row->record);
        landing->deferred_count++;
    } else {
        buffer_list(&landing->stuck, ",", "%llu", (unsigned long long)row->ordinal);
    }
}

static bool flush(struct landing *landing, struct error *err)
{
    bool written =
        writer_write(landing->target->writer, landing->db, &landing->batch, &landing->outcome, err);
    batch_free(&landing->batch);
    return written && rejects_store(&landing->rejects, landing->db, err) &&
           deferred_store(&landing->deferred, landing->db, err);
}

static bool add(struct landing *landing, struct text record, enum row_hint hint, struct error *err)
{
    return batch_add(&landing->batch, landing->target->mapping, record, hint, &landing->outcome, err) &&
           (!batch_is_full(&landing->batch) || flush(landing, err));
}

bool land_chunk(const struct target *target, struct db *db, struct text chunk, struct landed *landed,
                struct error *err)
{
    CLEANUP(landing_free)
    struct landing landing = { { .refuse = refuse }, target, db, .conflicts = CONFLICTS_ARE_DEFERRED };
    struct text rows, record;
    if (!chunk_open_rows(chunk, &rows, err))
        return false;
    for (enum row_hint hint; chunk_next_row(&rows, &hint, &record);)
        if (!add(&landing, record, hint, err))
            return false;
    if (!flush(&landing, err))
        return false;
    *landed = (struct landed){ landing.outcome.counts, landing.deferred_count };
    return true;
}

static bool land_deferred(struct landing *landing, struct text records, int64_t *settled, struct error *err)
{
    const struct mapping *mapping = landing->target->mapping;
    CLEANUP(buffer_free) struct buffer ordinals = { 0 };
    landing->stuck.length = 0;
    for (struct text encoded; record_take(&records, &encoded);) {
        struct record record = { .fields = mapping->scratch };
        if (record_decode(encoded, mapping->fields.count, &record))
            buffer_list(&ordinals, ",", "%llu", (unsigned long long)record.ordinal);
        if (!add(landing, encoded, ROW_UNKNOWN, err))
            return false;
    }
    return flush(landing, err) &&
           deferred_remove(landing->db, landing->target->run.number, buffer_string(&ordinals),
                           buffer_string(&landing->stuck), settled, err);
}

static bool sweep(struct landing *landing, bool with_contested, bool backwards, int64_t *settled,
                  struct error *err)
{
    struct deferred_cursor cursor = { landing->target->run.number, with_contested, backwards, -1 };
    CLEANUP(buffer_free) struct buffer records = { 0 };
    *settled = 0;
    while (deferred_read(landing->db, &cursor, &records, err)) {
        if (!records.length)
            return true;
        if (!land_deferred(landing, buffer_text(&records), settled, err))
            return false;
    }
    return false;
}

bool land_last_pass(const struct target *target, struct db *db, struct landed *landed, struct error *err)
{
    CLEANUP(landing_free)
    struct landing landing = { { .refuse = refuse }, target, db, .conflicts = CONFLICTS_STAY_DEFERRED };
    int64_t settled = 0;
    do {
        /* First claimants go first. Changing direction lets a chain of moves unwind from either end. */
        bool backwards = false;
        do {
            if (!sweep(&landing, false, backwards, &settled, err))
                return false;
            backwards = !backwards;
        } while (settled);
        if (!sweep(&landing, true, false, &settled, err))
            return false;
    } while (settled);
    landing.conflicts = CONFLICTS_ARE_REJECTED;
    if (!sweep(&landing, true, false, &settled, err))
        return false;
    *landed = (struct landed){ .counts = landing.outcome.counts };
    return true;
}

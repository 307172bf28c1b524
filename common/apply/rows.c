#include "common/apply/landing.h"

#include "common/ledger/chunks.h"
#include "common/ledger/deferred.h"
#include "common/ledger/removals.h"
#include "common/map/plugin_table.h"

bool target_load(struct target *target, struct db *db, struct plugins *plugins,
                 const struct chunk_header *chunk, struct error *err)
{
    target_free(target);
    CLEANUP(resource_freep) struct resource *resource = chunk_settings(db, chunk, err);
    struct plugin *plugin =
        resource && resource->writer ? plugins_open_for_run(plugins, resource, err) : NULL;
    if (!resource || (resource->writer && !plugin))
        return false;
    target->table = table_of_resource(db, resource, err);
    target->mapping = target->table ? mapping_new(db, TAKE(resource), target->table, err) : NULL;
    if (!target->mapping)
        return false;
    target->writer = plugin ? plugin_writer_new(target->mapping, chunk->run.number, plugin)
                            : postgres_writer_new(target->mapping, chunk->run.number);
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

void landing_free(struct landing *landing)
{
    rowset_free(&landing->rowset);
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

struct landing landing_start(const struct target *target, struct db *db, enum conflicts conflicts)
{
    return (struct landing){ { .refuse = refuse }, target, db, .conflicts = conflicts };
}

bool landing_flush(struct landing *landing, struct error *err)
{
    struct writer *writer = landing->target->writer;
    bool written = writer->write(writer, landing->db, &landing->rowset, &landing->outcome, err);
    rowset_free(&landing->rowset);
    return written && rejects_store(&landing->rejects, landing->db, err) &&
           deferred_store(&landing->deferred, landing->db, err);
}

bool landing_add(struct landing *landing, struct text record, enum row_hint hint, struct error *err)
{
    return rowset_add(&landing->rowset, landing->target->mapping, record, hint, &landing->outcome, err) &&
           (landing->target->writer->takes_whole_chunks || !rowset_is_full(&landing->rowset) ||
            landing_flush(landing, err));
}

bool land_chunk(const struct target *target, struct db *db, uint32_t number, struct text chunk,
                struct landed *landed, struct error *err)
{
    CLEANUP(landing_free)
    struct landing landing = landing_start(target, db, CONFLICTS_ARE_DEFERRED);
    struct text rows, record;
    landing.rowset.number = number;
    CLEANUP(removals_free) struct removals listed = { 0 };
    if (!chunk_open_rows(chunk, &rows, err) || !land_list_missing(target, db, &listed, err))
        return false;
    for (enum row_hint hint; chunk_next_row(&rows, &hint, &record);)
        if (!landing_add(&landing, record, hint, err))
            return false;
    if (!landing_flush(&landing, err) || (listed.is_listed && !removals_book_list(db, &listed, err)))
        return false;
    *landed = (struct landed){ landing.outcome.counts, landing.deferred_count };
    return true;
}

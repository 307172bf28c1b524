#include "common/apply/job_writer.h"
#include "common/ledger/jobs.h"
#include "common/ledger/removals.h"
#include "common/map/plugin_table.h"

bool target_load(struct target *target, struct db *db, struct plugins *plugins,
                 const struct chunk_header *chunk, struct error *err)
{
    target_free(target);
    CLEANUP(resource_freep) struct resource *resource = chunk_settings(db, chunk, err);
    target->table = resource ? table_of_resource(db, resource, err) : NULL;
    target->mapping = target->table ? mapping_new(db, TAKE(resource), target->table, err) : NULL;
    target->converter = target->mapping ? converter_new(target->mapping, err) : NULL;
    if (target->converter)
        target->writer =
            writer_kind_of(target->mapping->resource)->open(target->mapping, chunk->run.number, plugins, err);
    if (target->writer)
        target->run = chunk->run;
    return target->writer != NULL;
}

void target_free(struct target *target)
{
    writer_freep(&target->writer);
    converter_freep(&target->converter);
    mapping_freep(&target->mapping);
    table_freep(&target->table);
    *target = (struct target){ 0 };
}

bool land_chunk(const struct target *target, struct db *db, uint32_t number, struct text chunk,
                struct landed *landed, struct error *err)
{
    CLEANUP(job_writer_free) struct job_writer writer = job_writer_start(target, db, CONFLICTS_ARE_DEFERRED);
    CLEANUP(removals_free) struct removals listed = { 0 };
    writer.loop.rowset.number = number;
    if (!land_list_missing(target, db, &listed, err) || !write_loop_chunk(&writer.loop, chunk, err) ||
        (listed.is_listed && !removals_record_list(db, &listed, err)))
        return false;
    *landed = (struct landed){ writer.loop.outcome.counts, writer.deferred_count };
    return true;
}

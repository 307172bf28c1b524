#include "common/apply/job.h"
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

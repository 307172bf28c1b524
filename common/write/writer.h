/* Where rows go: to PostgreSQL, to a plugin, or into a dry run's counts. A bad row costs only itself. */
#pragma once

#include "common/write/plugin/loader.h"
#include "common/write/rowset.h"

/* A writer borrows its mapping, belongs to one thread, and works in the caller's transaction. */
struct writer {
    /* Call first in each transaction. Fails with `*stale` set if the table is no longer the mapping's. */
    bool (*begin)(struct writer *writer, struct db *db, bool *stale, struct error *err);
    /* Rows are tried in their order. The keys in one rowset must differ. They are durable by the commit. */
    bool (*write)(struct writer *writer, struct db *db, struct rowset *rowset, struct outcome *outcome,
                  struct error *err);
    void (*release)(struct writer *writer);
    /*
     * For each row, by its place `n`: numbers that stand for its `stored` version and for the `holder` of a
     * unique value that it wants, where there are such. A failure that is not transient leaves the
     * transaction usable. NULL in a writer whose rows are never in conflict.
     */
    PGresult *(*find_holders)(struct writer *writer, struct db *db, struct rowset *rowset, struct error *err);
    bool takes_whole_chunks; /* so a chunk is one rowset, however large */
};

static inline void writer_free(struct writer *writer)
{
    writer->release(writer);
}
DEFINE_CLEANUP(struct writer *, writer_free)

/* What a kind of writer can do. Code asks this, and not which kind a resource has. */
struct writer_kind {
    struct writer *(*open)(const struct mapping *mapping, int64_t run, struct plugins *plugins,
                           struct error *err);
    bool can_compare; /* stored rows can be read back, so unchanged ones need not be sent and a dry run can
                         tell */
    bool needs_order; /* it must get every row in the feed's order, even if a key is repeated */
};

extern const struct writer_kind postgres_writer, plugin_writer;

static inline const struct writer_kind *writer_kind_of(const struct resource *resource)
{
    return resource->writer ? &plugin_writer : &postgres_writer;
}

/* Writes batches, inside the caller's transaction. A bad row costs only itself. */
#pragma once

#include "common/write/plugin/loader.h"
#include "common/write/rowset.h"

struct writer {
    /*
     * Call first in each transaction. Fails with `*stale` set if the target is no longer the one that the
     * mapping was built for.
     */
    bool (*begin)(struct writer *writer, struct db *db, bool *stale, struct error *err);
    /* Rows are tried in their order. The keys in one batch must differ. They are durable by the commit. */
    bool (*write)(struct writer *writer, struct db *db, struct rowset *rowset, struct outcome *outcome,
                  struct error *err);
    void (*release)(struct writer *writer);
    bool takes_whole_chunks; /* so a batch is never full */
};

static inline void writer_free(struct writer *writer)
{
    writer->release(writer);
}
DEFINE_CLEANUP(struct writer *, writer_free)

/* Each borrows its arguments. For run 0, the first counts what would happen and writes nothing. */
struct writer *postgres_writer_new(const struct mapping *fed, int64_t run);
struct writer *plugin_writer_new(const struct mapping *mapping, int64_t run, struct plugin *plugin);

/*
 * The next two are for PostgreSQL's writer alone.
 *
 * For each row, by its place `n`: numbers that stand for its `stored` version and for the `holder` of a
 * unique value that it wants, where there are such. A failure that is not transient leaves the transaction
 * usable.
 */
PGresult *writer_holders(struct writer *writer, struct db *db, struct rowset *rowset, struct error *err);

/*
 * For a batch that has been previewed: up to `limit` of the rows that would change, with the columns `n` (its
 * place in the batch) and `absent`, then the stored and the new text of each mapped column, as far as a row
 * of results can hold them.
 */
PGresult *writer_sample(struct writer *writer, struct db *db, struct rowset *rowset, size_t limit,
                        struct error *err);

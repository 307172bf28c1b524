/* Writes batches to a PostgreSQL table, inside the caller's transaction. A bad row costs only itself. */
#pragma once

#include "common/writer/batch.h"

struct writer;

/* For run 0 it counts what would happen, and writes nothing. Borrows the mapping. */
struct writer *writer_new(const struct mapping *fed, int64_t run);
void writer_free(struct writer *writer);
DEFINE_CLEANUP(struct writer *, writer_free)

/*
 * Call first in each transaction. Holds the table's definition still, and fails with `*stale` set if it is no
 * longer the one that the mapping was built for.
 */
MUST_CHECK bool writer_begin(struct writer *writer, struct db *db, bool *stale, struct error *err);

/* Rows are tried in their order. The keys in one batch must differ. */
MUST_CHECK bool writer_write(struct writer *writer, struct db *db, struct batch *batch,
                             struct outcome *outcome, struct error *err);

/*
 * For each row, by its place `n`: numbers that stand for its `stored` version and for the `holder` of a
 * unique value that it wants, where there are such. A failure that is not transient leaves the transaction
 * usable.
 */
PGresult *writer_holders(struct writer *writer, struct db *db, struct batch *batch, struct error *err);

/*
 * For a batch that has been previewed: up to `limit` of the rows that would change, with the columns `n` (its
 * place in the batch) and `absent`, then the stored and the new text of each mapped column, as far as a row
 * of results can hold them.
 */
PGresult *writer_sample(struct writer *writer, struct db *db, struct batch *batch, size_t limit,
                        struct error *err);

/* Rows that conflict with another row. They wait in feedd.deferred until all chunks of their run are applied.
 * Every call that takes a connection belongs in the transaction of a claimed job. */
#pragma once

#include "common/pg/db.h"

/* Gathers a row in `rows`; deferred_store stores and empties them. */
void deferred_add(struct buffer *rows, int64_t run, uint64_t ordinal, bool contested,
                  struct text encoded_record);
MUST_CHECK bool deferred_store(struct buffer *rows, struct db *db, struct error *err);

struct deferred_cursor {
    int64_t run;
    bool with_contested, backwards;
    int64_t past; /* the last ordinal read; negative at the start */
};

/* Replaces `records` with the next megabyte or so; none at the end. */
MUST_CHECK bool deferred_read(struct db *db, struct deferred_cursor *cursor, struct buffer *records,
                              struct error *err);

/* Appends the records with these ordinals, in that order. Here and below, ordinals are lists with commas. */
MUST_CHECK bool deferred_fetch(struct db *db, int64_t run, const char *ordinals, struct buffer *records,
                               struct error *err);

MUST_CHECK bool deferred_remove(struct db *db, int64_t run, const char *ordinals, const char *except,
                                int64_t *removed, struct error *err);

/* The rows stay, but are no longer contested. */
MUST_CHECK bool deferred_admit(struct db *db, int64_t run, const char *ordinals, const char *except,
                               int64_t *admitted, struct error *err);

/*
 * The one way from records to a writer, for chunks, deferred rows, dry runs and plain messages: it converts
 * records into a rowset, and writes that whenever it is full. It works in the caller's transaction, after the
 * writer's `begin`.
 */
#pragma once

#include "common/write/writer.h"

struct write_loop {
    struct outcome
        outcome; /* first, so that its callbacks can find the loop, and what that is the first member of */
    struct writer *writer;
    struct converter *converter;
    struct db *db;
    /* Stores what `outcome.refuse` has gathered, after each rowset. May be NULL. */
    bool (*store_refused)(struct write_loop *loop, struct error *err);
    struct rowset rowset;
};

/* The record must stay where it is until the next flush. */
MUST_CHECK bool write_loop_add(struct write_loop *loop, struct text record, enum row_hint hint,
                               struct error *err);
MUST_CHECK bool write_loop_flush(struct write_loop *loop, struct error *err);

/* Adds all of a chunk's rows, and flushes. */
MUST_CHECK bool write_loop_chunk(struct write_loop *loop, struct text chunk, struct error *err);

void write_loop_free(struct write_loop *loop);

/* The plain JSON messages of one resource, gathered and applied in as few transactions as memory allows. */
#pragma once

#include "common/plugin/plugins.h"
#include "common/table/table.h"
#include "consumer/stream/rounds.h"

/* A message or an object for the error queue. */
struct dead_letter {
    struct text body;
    const char *reason;
};

/* With the first two set, it is ready. */
struct stream {
    const struct resource *resource;
    struct plugins *plugins;
    struct objects objects;
    struct dead_letter *dead;
    size_t dead_count;

    struct table *table;
    struct message_splitter *splitter;
    struct buffer bodies; /* each with its length before it */
    struct strings reasons;
    size_t applied; /* of the objects */
    bool is_split, doubts_table;
    struct experience experience;
};

void stream_add(struct stream *stream, struct text message);

static inline bool stream_is_done(const struct stream *stream)
{
    return !stream->bodies.length || (stream->is_split && stream->applied == stream->objects.count);
}

/* Does the next transaction. Fails only for an outage, and may then be repeated. What cannot be applied is
 * left in `dead`. */
MUST_CHECK bool stream_apply(struct stream *stream, struct db *db, struct error *err);

/* Forgets the messages. */
void stream_clear(struct stream *stream);
void stream_free(struct stream *stream);

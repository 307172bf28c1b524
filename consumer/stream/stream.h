/* The plain JSON messages of one resource, gathered and then applied in one transaction. */
#pragma once

#include "common/plugin/plugins.h"
#include "common/table/table.h"
#include "consumer/stream/message.h"

/* A message or an object for the error queue. */
struct dead_letter {
    struct buffer body;
    char *reason;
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
    bool expects_new;
};

void stream_add(struct stream *stream, struct text message);

/* Fails only for an outage, and may then be repeated. What cannot be applied is left in `dead`. */
MUST_CHECK bool stream_apply(struct stream *stream, struct db *db, struct error *err);

/* Forgets the messages. */
void stream_clear(struct stream *stream);
void stream_free(struct stream *stream);

/* The plain JSON messages of one resource, gathered and applied in as few transactions as memory allows. */
#pragma once

#include "common/pg/table.h"
#include "common/write/plugin/loader.h"
#include "consumer/messages/rounds.h"

/* A message or an object for the error queue. */
struct dead_letter {
    struct text body;
    const char *reason;
};

/* Set `resource` and `plugins`, and zero the rest. */
struct importer {
    const struct resource *resource;
    struct plugins *plugins;
    struct objects objects;
    struct dead_letter *dead;
    size_t dead_count;

    struct table *table;
    struct message_splitter *splitter;
    struct buffer bodies; /* each with its length before it */
    struct strings reasons;
    size_t applied; /* how many of the objects are done */
    bool is_split, doubts_table;
    struct experience experience;
};

void importer_add(struct importer *importer, struct text message);

static inline bool importer_is_done(const struct importer *importer)
{
    return !importer->bodies.length || (importer->is_split && importer->applied == importer->objects.count);
}

/* Does the next transaction. Fails only for an outage, and may then be repeated. What cannot be applied is
 * left in `dead`. */
MUST_CHECK bool importer_apply(struct importer *importer, struct db *db, struct error *err);

/* Forgets the messages. */
void importer_clear(struct importer *importer);
void importer_free(struct importer *importer);

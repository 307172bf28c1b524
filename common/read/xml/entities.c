#include "common/read/xml/entities.h"

#include <stdio.h>

/* Entities may add this much to the feed, and then as much again as has been read, times the factor. */
enum { FREE_BYTES = 1 << 20, MOST_FACTOR = 4, DECLARATION_BYTES = 256, REFERENCE_BYTES = 8 };

/* A code point that Unicode keeps for a program's own use. */
#define STAND_IN "\ufdd0"

static xmlEntityPtr add_entity(struct entities *entities, const xmlChar *name, const xmlChar *text)
{
    return xmlAddDocEntity(entities->document, name, XML_INTERNAL_GENERAL_ENTITY, NULL, NULL, text);
}

void entities_start(struct entities *entities)
{
    entities->document = xmlNewDoc(NULL);
    xmlCreateIntSubset(entities->document, BAD_CAST "feed", NULL, NULL);
    entities->stand_in = add_entity(entities, BAD_CAST "#unknown", BAD_CAST STAND_IN);
}

void entities_free(struct entities *entities)
{
    xmlFreeDoc(entities->document);
}

void entities_declare(struct entities *entities, struct walk *walk, const xmlChar *name, const xmlChar *text)
{
    entities->declared_bytes += (uint64_t)xmlStrlen(text) + DECLARATION_BYTES;
    if (entities->declared_bytes > FREE_BYTES)
        walk_fail(walk, "the DOCTYPE declares more than %d MB of entities; export the feed without them",
                  FREE_BYTES >> 20);
    else if (!xmlGetDocEntity(entities->document, name))
        add_entity(entities, name, text);
}

xmlEntityPtr entities_find(struct entities *entities, struct walk *walk, const xmlChar *name)
{
    if (!entities->document || walk->state != FEED_MORE)
        return NULL;
    xmlEntityPtr entity = xmlGetDocEntity(entities->document, name);
    if (!entity) {
        snprintf(entities->unknown, sizeof entities->unknown,
                 "an entity whose text is not in the feed, such as &%s;, and nothing external is loaded; "
                 "write the characters themselves",
                 TEXT_SHOW(text_of((const char *)name)));
        return entities->stand_in;
    }
    entities->expanded_bytes += (uint64_t)entity->length + REFERENCE_BYTES;
    if (entities->expanded_bytes <= FREE_BYTES + MOST_FACTOR * walk->bytes)
        return entity;
    walk_fail(walk, "the entities expand to more than %d times the feed; export it without them",
              MOST_FACTOR);
    return NULL;
}

void entities_check(const struct entities *entities, struct walk *walk, const struct path *path,
                    struct text text)
{
    if (*entities->unknown && path->is_whole && memmem(text.data, text.length, STAND_IN, strlen(STAND_IN)))
        walk_reject(walk, path, entities->unknown);
}

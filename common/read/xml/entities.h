/*
 * The entities that a DOCTYPE declares. Only those whose text is in the feed are known, so nothing external
 * is ever loaded, and their expansion is limited. A zeroed one is ready; call entities_start at a DOCTYPE.
 */
#pragma once

#include "common/read/tree/walk.h"

#include <libxml/entities.h>

struct entities {
    xmlDocPtr document; /* NULL without a DOCTYPE */
    xmlEntityPtr stand_in;
    uint64_t declared_bytes, expanded_bytes;
    char unknown[256]; /* the cause to reject a value for, once the stand-in has been used */
};

void entities_start(struct entities *entities);
void entities_free(struct entities *entities);
void entities_declare(struct entities *entities, struct walk *walk, const xmlChar *name, const xmlChar *text);

/*
 * An unknown entity may be defined in an external DTD, so it gives a stand-in character and no error.
 * Returns NULL without a DOCTYPE, or if the walk has failed.
 */
xmlEntityPtr entities_find(struct entities *entities, struct walk *walk, const xmlChar *name);

/* Rejects the record if a wanted text holds the stand-in. */
void entities_check(const struct entities *entities, struct walk *walk, const struct path *path,
                    struct text text);

/* The entities of a DOCTYPE. Only those whose text stands in the feed exist, so nothing can be loaded. */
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

/* Under a DOCTYPE, which may define it elsewhere, an unknown entity gets a stand-in. */
xmlEntityPtr entities_find(struct entities *entities, struct walk *walk, const xmlChar *name);

/* Rejects the record if a wanted text holds the stand-in. */
void entities_check(const struct entities *entities, struct walk *walk, const struct path *path,
                    struct text text);

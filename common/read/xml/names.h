/* The names that settings know elements and attributes by: one prefix for each namespace. */
#pragma once

#include "common/read/tree/walk.h"

struct space {
    const char *uri; /* the parser keeps one copy of each, so they compare as pointers */
    char *prefix;
};

struct xml_names {
    struct space *spaces;
    size_t count;
    struct buffer name;
    /* For each open element: whether it has no prefix, and its namespace. */
    bool is_bare[TREE_MOST_DEPTH + 2];
    const char *uris[TREE_MOST_DEPTH + 2];
};

/* As SAX2 gives it. `prefix` and `uri` may be NULL. */
struct xml_name {
    const char *local, *prefix, *uri;
};

/* These call walk_name. */
bool xml_name_element(struct xml_names *names, struct walk *walk, struct xml_name name);
bool xml_name_attribute(struct xml_names *names, struct walk *walk, struct xml_name name);

void xml_names_free(struct xml_names *names);

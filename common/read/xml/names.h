/*
 * Gives elements and attributes the names that settings use, with one prefix for each namespace however the
 * feed spells it. A zeroed `struct xml_names` is ready, and serves one parser.
 */
#pragma once

#include "common/read/tree/walk.h"
#include "common/read/xml/sax.h"

enum { XML_MOST_SPACES = 256 };

struct xml_names {
    struct strings prefixes;
    /* The namespace of each prefix. The parser keeps one copy of each, so they compare as pointers. */
    const char *spaces[XML_MOST_SPACES];
    struct buffer name;
    /* For each open element: whether it has no prefix, and its namespace. */
    bool is_bare[TREE_MOST_DEPTH + 2];
    const char *uris[TREE_MOST_DEPTH + 2];
};

/* These pass the name to walk_name, and return its result. */
bool xml_name_element(struct xml_names *names, struct walk *walk, struct xml_name name);
bool xml_name_attribute(struct xml_names *names, struct walk *walk, struct xml_name name);

void xml_names_free(struct xml_names *names);

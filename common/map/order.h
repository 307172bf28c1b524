/*
 * Which resources must be written before which: by `after`, lookups and foreign keys. Each is a node of a
 * graph.
 */
#pragma once

#include "common/map/footprint.h"

struct node {
    const struct resource *resource;
    const struct table *table; /* NULL if it cannot be used */
    const char *refusal;       /* why the table cannot be used */
    struct footprint footprint;
    struct strings parent_tables;
    struct node **parents; /* the nodes that it depends on */
    size_t parent_count;
    /* Its deletions wait until its children are done, whose rows may still refer to those that go. */
    bool deletes_last;
    /* Its removals wait until the others on its table have written, since a row may have moved to their
     * feeds. */
    bool awaits_siblings;
    bool has_successor; /* a resource that depends on it writes the same table */
    enum { NODE_UNSEEN, NODE_ON_PATH, NODE_PLACED } mark;
};

/* A zeroed one is ready. */
struct order {
    struct node **sorted; /* parents first, and otherwise instance by instance */
    size_t count;
    struct node *nodes;
    struct described *tables;
    size_t table_count;
};

/* A cycle is an ERROR_CONFIG. It may be called again after a failure. */
MUST_CHECK bool order_build(struct order *order, struct db *db, const struct selection *selection,
                            struct error *err);
void order_free(struct order *order);

bool node_has_parent(const struct node *node, const struct node *parent);
bool nodes_share_table(const struct node *one, const struct node *other);

#include "common/map/order.h"

#include "common/map/plugin_table.h"

struct described {
    const char *name;
    struct table *table;
    char *refusal;
};

/* Many instances share a few tables. The result lives until the next call. */
static const struct described *describe(struct order *order, struct db *db, const struct resource *resource,
                                        struct error *err)
{
    const char *name = resource->table;
    for (size_t i = 0; i < order->table_count; i++)
        if (name && order->tables[i].name && strcmp(order->tables[i].name, name) == 0)
            return &order->tables[i];
    struct table *table = table_of_resource(db, resource, err);
    if (!table && err->kind != ERROR_CONFIG)
        return NULL;
    struct described *described = APPEND(order->tables, order->table_count);
    *described = (struct described){ name, table, string_copy(table ? NULL : err->message) };
    return described;
}

static bool may_write(const struct node *node, const struct strings *columns)
{
    const struct columns *written = &node->resource->columns;
    for (size_t i = 0; i < written->count; i++) {
        const struct table_column *column =
            table_find_column(node->table, written->items[i].column, &(struct error){ 0 });
        if (column && strings_has(columns, column->name))
            return true;
    }
    return !written->count;
}

static bool find_parent_tables(struct order *order, struct db *db, struct node *node, struct error *err)
{
    const struct described *described = describe(order, db, node->resource, err);
    if (!described)
        return false;
    node->table = described->table;
    node->refusal = described->refusal;
    if (!node->table)
        return true;
    node->footprint = footprint_of(node->resource, node->table);
    for (size_t i = 0; i < node->table->constraint_count; i++) {
        const struct table_constraint *constraint = &node->table->constraints[i];
        if (constraint->parent && strcmp(constraint->parent, node->table->sql) != 0 &&
            may_write(node, &constraint->columns))
            strings_intern(&node->parent_tables, constraint->parent);
    }
    for (size_t i = 0; i < node->resource->columns.count; i++) {
        char *name = node->resource->columns.items[i].lookup.table;
        if (name && !(described = describe(order, db, &(struct resource){ .table = name }, err)))
            return false;
        if (name && described->table)
            strings_intern(&node->parent_tables, described->table->sql);
    }
    return true;
}

bool nodes_share_table(const struct node *one, const struct node *other)
{
    return one->table && other->table && strcmp(one->table->sql, other->table->sql) == 0;
}

static bool depends_on(const struct node *node, const struct node *other)
{
    if (!resources_overlap(node->resource, other->resource) ||
        strcmp(node->resource->name, other->resource->name) == 0)
        return false;
    /*
     * Two resources on one table that both look up its rows do not depend on each other, or they would form a
     * cycle.
     */
    return strings_has(&node->resource->after, other->resource->name) ||
           (other->table && strings_has(&node->parent_tables, other->table->sql) &&
            !(nodes_share_table(node, other) &&
              (strings_has(&other->parent_tables, other->table->sql) ||
               strings_has(&other->resource->after, node->resource->name))));
}

bool node_has_parent(const struct node *node, const struct node *parent)
{
    for (size_t i = 0; i < node->parent_count; i++)
        if (node->parents[i] == parent)
            return true;
    return false;
}

static void link_nodes(struct node *nodes, size_t count)
{
    for (struct node *parent = nodes; parent < nodes + count; parent++) {
        bool has_child = false, has_successor = false, may_lose_rows = false;
        for (struct node *child = nodes; child < nodes + count; child++) {
            may_lose_rows = may_lose_rows || (child != parent && nodes_share_table(child, parent) &&
                                              footprint_may_lose_rows(&parent->footprint, &child->footprint));
            if (!depends_on(child, parent))
                continue;
            *APPEND(child->parents, child->parent_count) = parent;
            has_child = true;
            has_successor |= nodes_share_table(child, parent);
        }
        /* What a later resource writes to the same table must outlast this one's deletions. */
        parent->deletes_last =
            parent->resource->missing.action == MISSING_DELETE && has_child && !has_successor;
        parent->awaits_siblings = missing_removes(&parent->resource->missing) && may_lose_rows;
        parent->has_successor = has_successor;
    }
}

static bool place(struct order *order, struct node *node, struct error *err)
{
    if (node->mark == NODE_ON_PATH)
        return fail(err, ERROR_CONFIG,
                    "%s, which is a cycle of after, lookups and foreign keys; take an after away, or leave a "
                    "reference out of one resource's columns",
                    node->resource->name);
    if (node->mark == NODE_PLACED)
        return true;
    node->mark = NODE_ON_PATH;
    for (size_t i = 0; i < node->parent_count; i++)
        if (!place(order, node->parents[i], err))
            return fail(err, ERROR_CONFIG, "%s needs %s", node->resource->name, err->message);
    node->mark = NODE_PLACED;
    order->sorted[order->count++] = node;
    return true;
}

static bool of_one_instance(const struct resource *one, const struct resource *other)
{
    return one->instance && other->instance && resources_overlap(one, other);
}

bool order_build(struct order *order, struct db *db, const struct selection *selection, struct error *err)
{
    order_free(order);
    size_t count = selection->count;
    order->nodes = allocate(count + 1, sizeof *order->nodes);
    order->sorted = allocate(count, sizeof(struct node *));
    for (size_t i = 0; i < count; i++) {
        order->nodes[i].resource = selection->items[i];
        if (!find_parent_tables(order, db, &order->nodes[i], err))
            return false;
    }
    link_nodes(order->nodes, count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = i; j < count; j++)
            if ((i == j || of_one_instance(selection->items[i], selection->items[j])) &&
                !place(order, &order->nodes[j], err))
                return false;
    return true;
}

void order_free(struct order *order)
{
    for (struct node *node = order->nodes; node && node->resource; node++) {
        strings_free(&node->parent_tables);
        footprint_free(&node->footprint);
        free(node->parents);
    }
    for (size_t i = 0; i < order->table_count; i++) {
        table_freep(&order->tables[i].table);
        free(order->tables[i].refusal);
    }
    free(order->nodes);
    free(order->sorted);
    free(order->tables);
    *order = (struct order){ 0 };
}

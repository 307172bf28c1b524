#include "common/read/tree/inner.h"

struct inner {
    uint32_t item;
    uint64_t line;
    char *problem; /* NULL until it has one */
};

void inner_start(struct walk *walk)
{
    *APPEND(walk->inners, walk->inner_count) =
        (struct inner){ walk->tape.count - 1, .line = walk->line(walk->parser) };
    walk->top->inner = (uint32_t)walk->inner_count;
}

char *inner_problem(struct walk *walk)
{
    if (!walk->top->inner)
        return walk->tape.problem;
    struct inner *inner = &walk->inners[walk->top->inner - 1];
    inner->problem = inner->problem ?: allocate(1, PROBLEM_BYTES);
    return inner->problem;
}

/*
 * Links the children of `parent` that share a name. The walk did so by path, which goes wrong here: inner
 * records have the same paths as the outer one, so it also linked elements of different parents.
 */
static void link_repeats(struct walk *walk, struct item *parent)
{
    uint64_t serial = ++walk->tape.record;
    for (struct item *child = parent + 1; child < parent + parent->size; child += child->size) {
        if (child->kind != ITEM_ELEMENT)
            continue;
        struct path *path = walk->paths->all[child->path->index];
        child->to_repeat = 0;
        child->is_repeat = path->record == serial;
        if (child->is_repeat)
            parent[path->item].to_repeat = (uint32_t)(child - parent) - path->item;
        path->record = serial;
        path->item = (uint32_t)(child - parent);
    }
}

/* Delivers one record as a tape of its own. First points each path at its item in just that record. */
static enum feed_next deliver(struct walk *walk, struct inner record)
{
    struct tape view = { walk->tape.items + record.item, walk->tape.items[record.item].size, walk->tape.bytes,
                         ++walk->tape.record, .line = record.line };
    if (record.problem && *record.problem)
        problem_note(view.problem, "%s", record.problem);
    for (uint32_t i = 1; i < view.count; i += view.items[i].path == walk->records ? view.items[i].size : 1) {
        if (!view.items[i].path || view.items[i].path == walk->records)
            continue;
        struct path *path = walk->paths->all[view.items[i].path->index];
        path->is_alone = path->record != view.record;
        path->record = view.record;
        path->item = i;
    }
    return walk->deliver(walk->context, &view, walk->err);
}

enum feed_next inner_deliver_all(struct walk *walk)
{
    for (uint32_t i = 0; i < walk->tape.count; i++)
        link_repeats(walk, &walk->tape.items[i]);
    enum feed_next next = deliver(walk, (struct inner){ 0, walk->tape.line, walk->tape.problem });
    for (size_t i = 0; i < walk->inner_count && next == FEED_MORE; i++)
        next = deliver(walk, walk->inners[i]);
    inner_forget_all(walk);
    return next;
}

void inner_forget_all(struct walk *walk)
{
    for (size_t i = 0; i < walk->inner_count; i++)
        free(walk->inners[i].problem);
    free(TAKE(walk->inners));
    walk->inner_count = 0;
}

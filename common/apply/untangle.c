#include "common/apply/untangle.h"

/* Other marks are a place on the path being followed, plus ON_PATH. */
enum { UNSEEN, MOVED, STUCK, ON_PATH };

static int by_stored(const void *one, const void *other)
{
    int64_t a = ((const struct knot *)one)->stored, b = ((const struct knot *)other)->stored;
    return (a > b) - (a < b);
}

static void reverse(struct knot **path, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct knot *first = path[i];
        path[i] = path[count - 1 - i];
        path[count - 1 - i] = first;
    }
}

bool untangle(struct knot *knots, size_t count, knots_visit *visit, void *context, struct error *err)
{
    CLEANUP(freep) struct knot **path = allocate(count, sizeof(struct knot *));
    if (count)
        qsort(knots, count, sizeof *knots, by_stored);
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        bool free_end = false;
        struct knot *next = &knots[i];
        while (next && next->mark == UNSEEN) {
            next->mark = ON_PATH + (uint32_t)length;
            path[length++] = next;
            free_end = !next->holder;
            next = free_end ? NULL
                            : bsearch(&(struct knot){ .stored = next->holder }, knots, count, sizeof *knots,
                                      by_stored);
        }
        size_t ring = next && next->mark >= ON_PATH ? length - (next->mark - ON_PATH) : 0;
        bool moves = next ? next->mark != STUCK : free_end;
        for (size_t j = 0; j < length; j++)
            path[j]->mark = moves ? MOVED : STUCK;
        reverse(path, length);
        if (moves && ((ring && !visit(context, path, ring, true, err)) ||
                      (length > ring && !visit(context, path + ring, length - ring, false, err))))
            return false;
    }
    return true;
}

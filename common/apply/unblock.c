#include "common/apply/unblock.h"

/* Other marks are a place on the path being followed, plus ON_PATH. */
enum { UNSEEN, MOVED, STUCK, ON_PATH };

static int by_stored(const void *one, const void *other)
{
    int64_t a = ((const struct blocked_row *)one)->stored, b = ((const struct blocked_row *)other)->stored;
    return (a > b) - (a < b);
}

static void reverse(struct blocked_row **path, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct blocked_row *first = path[i];
        path[i] = path[count - 1 - i];
        path[count - 1 - i] = first;
    }
}

/*
 * Each row waits for at most one other, so the rows form chains, some of which end in a ring. This follows
 * each chain to its end. If the end can move (it waits for nobody, for a row that has moved, or in a ring),
 * the chain is visited from the end backwards.
 */
bool order_blocked_rows(struct blocked_row *blocked, size_t count, unblocked_visit *visit, void *context,
                        struct error *err)
{
    CLEANUP(freep) struct blocked_row **path = allocate(count, sizeof(struct blocked_row *));
    if (count)
        qsort(blocked, count, sizeof *blocked, by_stored);
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        bool free_end = false;
        struct blocked_row *next = &blocked[i];
        while (next && next->mark == UNSEEN) {
            next->mark = ON_PATH + (uint32_t)length;
            path[length++] = next;
            free_end = !next->holder;
            next = free_end ? NULL
                            : bsearch(&(struct blocked_row){ .stored = next->holder }, blocked, count,
                                      sizeof *blocked, by_stored);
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

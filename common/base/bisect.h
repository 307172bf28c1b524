/* Does a job on many items at once, and where that fails, narrows the failure down to single items. */
#pragma once

#include "common/base/error.h"

struct bisection {
    void *context;
    /* Does all of the `count` items from `first` on, or none. An ERROR_ROW says that some item is to blame.
     */
    bool (*attempt)(void *context, size_t first, size_t count, struct error *err);
    /* Is told of an item that has failed alone, with its failure in `err`. If NULL, such items are passed
     * over. */
    bool (*give_up)(void *context, size_t item, struct error *err);
};

/* Goes through the items in order, `step` at a time at first. Any failure but an ERROR_ROW ends it. */
MUST_CHECK bool bisect(struct bisection bisection, size_t count, size_t step, struct error *err);

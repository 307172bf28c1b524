#include "common/base/bisect.h"

#include <sys/param.h>

/*
 * A stretch that fails is halved until its first bad item stands alone. The next bad item is then expected
 * about as far away as this one was, and the step doubles with each success. So rare bad items cost a
 * logarithm each, and where all are bad, each costs one attempt.
 */
bool bisect(struct bisection bisection, size_t count, size_t step, struct error *err)
{
    size_t bad_before = 0; /* a bad item is known to lie before this place */
    size_t clean_since = 0;
    for (size_t at = 0; at < count;) {
        size_t tried = at < bad_before ? MAX((bad_before - at) / 2, 1) : MIN(step, count - at);
        if (bisection.attempt(bisection.context, at, tried, err)) {
            step = at < bad_before ? step : 2 * tried;
            at += tried;
        } else if (err->kind != ERROR_ROW) {
            return false;
        } else if (tried > 1) {
            bad_before = at + tried;
        } else {
            if (bisection.give_up && !bisection.give_up(bisection.context, at, err))
                return false;
            step = MAX((at - clean_since) / 2, 1);
            bad_before = clean_since = ++at;
        }
    }
    return true;
}

/* The settings `decimal`, `date_format` and `timezone`, in the form that the parsers use. */
#pragma once

#include "common/value/value.h"
#include "common/value/zone.h"

enum date_order { ORDER_OPEN, ORDER_DMY, ORDER_MDY, ORDER_YMD };

/* A zeroed spelling has no decimal mark or date order set, and is in UTC. */
struct spelling {
    char decimal; /* '.', ',' or NUL */
    enum date_order order;
    char *pattern; /* from pattern_compile, or NULL */
    struct zone zone;
};

static inline const struct spelling *spelling_of(const struct conversion *conversion)
{
    static const struct spelling open;
    return conversion->spelling ? conversion->spelling : &open;
}

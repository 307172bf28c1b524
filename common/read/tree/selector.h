/* The way from a record to a field's values: "images/url", "picture[2]", "param[@name=Color]". */
#pragma once

#include "common/read/tree/tape.h"

enum { STEP_MOST_PREDICATES = 8 };

/* What a pair of brackets asks of the values that those before it have left. */
struct predicate {
    size_t position;     /* only the value at this place, from 1; or 0 */
    struct path *tested; /* only values whose child of this path... */
    struct text equals;  /* ...has this text */
};

struct step {
    struct path *path;
    struct predicate predicates[STEP_MOST_PREDICATES];
    size_t predicate_count;
};

struct selector {
    struct step *steps;
    size_t count;
};

struct matches {
    const struct item **items;
    size_t count, capacity;
    bool through_list; /* a JSON list on the way could have given more */
};

/* False unless every name in `text`, which it borrows, has been met. Free `steps` either way. */
bool selector_parse(struct selector *selector, const struct paths *paths, const struct path *from,
                    const char *text);

void selector_lead_to(struct selector *selector, const struct path *from, struct path *to);

/* Has the walk keep what it needs. */
void selector_want(const struct selector *selector);

void selector_match(const struct selector *selector, const struct tape *tape, struct matches *matches);

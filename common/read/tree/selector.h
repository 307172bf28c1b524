/*
 * A field's path from the record to its values, in a small subset of XPath: "images/url", "picture[2]",
 * "param[@name=Color]". It is parsed once against the known paths, and then matched on each record's tape.
 */
#pragma once

#include "common/read/tree/tape.h"

enum { STEP_MOST_PREDICATES = 8 };

/* One test in brackets. It applies to the values that the predicates before it have left. */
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

/* Fills a zeroed selector with the plain steps from `from` down to `to`. */
void selector_lead_to(struct selector *selector, const struct path *from, struct path *to);

/* Marks the paths that matching needs, as path_want does. */
void selector_want(const struct selector *selector);

/* Overwrites `matches`, which point into the tape. The caller frees their `items` after the last use. */
void selector_match(const struct selector *selector, const struct tape *tape, struct matches *matches);

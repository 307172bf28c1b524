/* What the pages of a JSON or XML feed have together. A page shows only the fields of its own records. */
#pragma once

#include "common/read/feed.h"

/* A zeroed one with `sink` is ready. */
struct pages {
    const struct feed_sink *sink; /* the one that the feed is for */
    struct strings names;         /* of the fields of all pages so far */
    char *format, *records;       /* of the first page that has records; the others are read likewise */
    bool is_table;                /* each page has a header, so there is nothing to gather */

    /* Of the page in hand. */
    struct strings own_names;
    char *own_format, *own_records;
};

/* The sink to read a page into, and the call to make after that. */
struct feed_sink pages_sink(struct pages *pages);
void pages_end_page(struct pages *pages);

void pages_free(struct pages *pages);

/*
 * Collects the field names of all pages of a JSON or XML download. Each page shows only the fields of its
 * own records, but the import needs them all before the first record. So the pages are read once into this
 * sink, and then again through multifile.h.
 */
#pragma once

#include "common/read/feed.h"

/* Starts zeroed but for `sink`, which it borrows. */
struct pages {
    const struct feed_sink *sink; /* the one that the feed is for */
    struct strings names;         /* of the fields of all pages so far */
    char *format, *records;       /* of the first page that has records; the others are read likewise */
    bool is_table;                /* each page has a header, so there is nothing to gather */

    /* The page that is being read. */
    struct strings own_names;
    char *own_format, *own_records;
};

/* Read each page into pages_sink, and then call pages_end_page. */
struct feed_sink pages_sink(struct pages *pages);
void pages_end_page(struct pages *pages);

void pages_free(struct pages *pages);

/*
 * Recognises rows below the header that are no records: the header again, where exports were joined, and
 * totals. The same header is ignored, and one with other columns fails the feed. A total is treated as the
 * `totals` setting says.
 */
#pragma once

#include "common/read/tabular/row.h"

struct strays {
    struct strings names; /* of the header's first row alone, which is the one that may come again */
    struct text *sorted;  /* those of them that are not empty */
    size_t sorted_count;
    enum feed_totals totals;
};

/* Fills a zeroed one, and copies `names`. */
void strays_start(struct strays *strays, const struct strings *names, enum feed_totals totals);
void strays_free(struct strays *strays);

enum stray_verdict { STRAY_SEND, STRAY_IGNORE, STRAY_FAILED };

/* A row in doubt is given a problem and sent, so that it shows among the rejects. */
MUST_CHECK enum stray_verdict strays_judge(const struct strays *strays, struct tabular_row *row,
                                           struct error *err);

/* Rows below a table's header that are no records: the header again, and totals. For CSV and workbooks. */
#pragma once

#include "common/read/csv/splitter.h"

struct strays {
    const struct strings *names;
    struct text *sorted; /* the names that are not empty */
    size_t sorted_count;
    enum feed_totals totals;
};

/* `names` must outlast the result. */
struct strays strays_for(const struct strings *names, const struct feed_settings *settings);
void strays_free(struct strays *strays);

enum stray_verdict { STRAY_SEND, STRAY_IGNORE, STRAY_FAILED };

/* A row in doubt is given a problem and sent, so that it shows among the rejects. */
MUST_CHECK enum stray_verdict strays_judge(const struct strays *strays, struct row *row, struct error *err);

/*
 * What the readers of CSV and of workbooks do alike once they have found the header (see header_row.h): they
 * make the fields' names from one row or several, and send them to the sink.
 *
 * A reader calls tabular_take_header, then tabular_join_header for each row that continues the header, then
 * tabular_add_unnamed; or, for a feed without a header, only tabular_name_by_settings. After
 * tabular_send_header, it passes each further row through strays_judge and sends it as a record.
 */
#pragma once

#include "common/read/tabular/stray_rows.h"

/* Starts zeroed but for `settings` and `sink`, which it borrows. */
struct tabular {
    const struct feed_settings *settings;
    const struct feed_sink *sink;
    struct strings names;
    struct strays strays;
    enum feed_shape *shapes; /* the sink's answer for each name; NULL until the header has been sent */
};

/* Takes the names from the header's first row, without the empty cells at its end. */
void tabular_take_header(struct tabular *tabular, const struct tabular_row *row);

/* For a feed without a header: the names in the `header` setting, or else "#1" up to `width`. */
void tabular_name_by_settings(struct tabular *tabular, size_t width);

/* Whether `row` only divides the header's names, as "retail" and "trade" do below one "price". */
bool tabular_continues_header(const struct tabular *tabular, const struct tabular_row *row);

/* Gives "price retail" and "price trade", unless the import looks for one half of such a name alone. */
void tabular_join_header(struct tabular *tabular, const struct tabular_row *row);

/* Adds empty names, up to `width` in all, for columns that the sink may want by their place. */
void tabular_add_unnamed(struct tabular *tabular, size_t width);

/* Adds the names to `header`, in which the reader has set what is particular to its format, and sends it. */
MUST_CHECK bool tabular_send_header(struct tabular *tabular, struct feed_header header, struct error *err);

void tabular_free(struct tabular *tabular);

static inline bool allows_ragged(const struct feed_settings *settings)
{
    return settings->ragged && strcmp(settings->ragged, "allow") == 0;
}

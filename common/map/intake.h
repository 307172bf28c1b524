/* The one way from a source to a mapping's records, for feeds and plain messages alike: reader, `each`, then
 * filter. */
#pragma once

#include "common/map/resolve.h"

struct intake {
    const struct resource *resource;
    const struct table *table;
    const struct feed_settings *feed;
    struct waiter waiter;
    const struct resolution *resolution; /* the caller's, which `start` fills */
    void *context;
    /*
     * Resolves the header into `*resolution`. It is called before any record, and again if the reader finds
     * more fields and starts over; the caller must then forget the records that it has had.
     */
    bool (*start)(void *context, const struct feed_header *header, struct error *err);
    /* The record is borrowed, and has no ordinal yet. It `is_kept` unless `where` leaves it out. */
    enum feed_next (*take)(void *context, struct record *record, bool is_kept, struct error *err);
    /* Is called after the last record, and returns once no other thread uses the converter. May be NULL. */
    bool (*finish)(void *context, struct error *err);
};

/* True only if the feed was whole. */
MUST_CHECK bool intake_read(const struct intake *intake, struct error *err);

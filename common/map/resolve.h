/*
 * Finishes a resource's settings, given the table and the names that a feed turns out to have, and builds the
 * mapping from them. Finished settings name every column, field and table exactly, so consumers need no feed
 * to read them.
 */
#pragma once

#include "common/map/converter.h"

/* The fields that the settings name, and (folded) all that the resource would read. */
void resolve_expected(const struct resource *resource, const struct table *table, struct strings *named,
                      struct strings *folded);

/* The fields that an ideal feed would have: the configured ones, or else those of a key. */
MUST_CHECK bool resolve_ideal_names(const struct resource *resource, const struct table *table,
                                    struct strings *names, struct error *err);

/* Finds the field that `setting` names, as a column would. */
MUST_CHECK bool resolve_field(const struct strings *names, const char *setting, const char *name,
                              size_t *place, struct error *err);

struct resolution {
    /* The caller may set this: the optional columns that are emptied if the feed lacks their field. */
    struct strings emptied;
    struct mapping *mapping;
    struct converter *converter;
    struct table *table; /* for a plugin without `columns` */
    size_t *places; /* for each of the mapping's fields, its place among the feed's names, or NOT_FOUND */
    size_t *where_places, *fill_places; /* the same, for `where` and `fill_down` */
    size_t where_count, fill_count;
    struct strings unmatched; /* named fields that no column takes, where the resource has no `columns` */
};

/* A field that the feed lacks is an ERROR_FAILED. */
MUST_CHECK bool resolve(struct db *db, const struct resource *resource, const struct table *table,
                        const struct feed_header *header, struct resolution *resolution, struct error *err);
void resolution_free(struct resolution *resolution);

/* Finds faults that show without a feed: in columns, key and privileges. Gives an ideal feed's mapping. */
struct mapping *resolve_check(struct db *db, const struct resource *resource, const struct table *table,
                              struct error *err);

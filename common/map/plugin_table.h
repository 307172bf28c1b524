/* What stands in for a table where a plugin writes: the columns that the settings give. */
#pragma once

#include "common/config/config.h"
#include "common/pg/table.h"
#include "include/feedd/writer.h"

/* The resource's table, real or not. */
struct table *table_of_resource(struct db *db, const struct resource *resource, struct error *err);

/* Whether the table's columns are whatever fields the feed has, as for a plugin without `columns`. */
static inline bool table_follows_feed(const struct resource *resource)
{
    return resource->writer && !resource->columns.count;
}

/* For such a resource: a column of text for each of the feed's names. */
struct table *table_of_names(const struct resource *resource, const struct feed_header *header,
                             struct error *err);

enum feedd_type plugin_type_of(const struct table_column *column);

/* What stands in for a table where a plugin writes: the columns that the settings give. */
#pragma once

#include "common/config/config.h"
#include "common/pg/table.h"
#include "include/feedd/writer.h"

/* The resource's table, real or not. */
struct table *table_of_resource(struct db *db, const struct resource *resource, struct error *err);

/* For a resource without `columns`: one of text for each of the feed's names. */
struct table *table_of_names(const struct resource *resource, const struct feed_header *header,
                             struct error *err);

enum feedd_type plugin_type_of(const struct table_column *column);

/* Turns a feed's records into the rows that a resource's `each` describes. */
#pragma once

#include "common/config/config.h"

/* As feed_read, but the sink gets those rows, with `fill_down` done. Without `each` it is feed_read. */
MUST_CHECK bool each_read(const struct resource *resource, const struct feed_settings *feed,
                          const struct feed_sink *sink, struct error *err);

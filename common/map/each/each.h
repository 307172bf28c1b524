/*
 * Turns each record of a feed into the several rows that a resource's `each` describes (docs/each.md). This
 * is the only header of the folder that others need.
 *
 * each.c stands between the reader and the caller's sink. explosion.c takes each record through the steps, as
 * nested loops. stage.c has what all steps share, and lists.c, cells.c and family.c have the kinds of step.
 */
#pragma once

#include "common/config/config.h"

/*
 * As feed_read, but the sink gets those rows, with `fill_down` applied. Without `each` it is feed_read.
 *
 * Only the whole feed shows that no member has a field. If the column of such a field is optional, the feed
 * is read a second time, so the sink must start afresh whenever it gets a header.
 */
MUST_CHECK bool each_read(const struct resource *resource, const struct feed_settings *feed,
                          const struct feed_sink *sink, struct error *err);

/*
 * Deals rows out to lanes by ranges of their keys, and hands each full lane over in key order. A chunk then
 * meets a few pages of the key's index many times each, where rows in file order would each miss the
 * processor's cache. And since neighbours in the table go into different chunks, an update finds the room
 * that an earlier one has left on its page, which spares it every index (PostgreSQL's "HOT" update).
 */
#pragma once

#include "producer/plan/plan.h"

struct key_ranges;

/* Is given a chunk's worth of encoded records, which it borrows. */
typedef bool key_ranges_take(void *context, const struct text *records, size_t count, struct error *err);

/* Leaves `*lanes` NULL where they would gain nothing, or where the rows' order matters. */
MUST_CHECK bool key_ranges_open(struct key_ranges **key_ranges, struct plan *plan, enum entry_state state,
                                key_ranges_take *take, void *context, struct error *err);
MUST_CHECK bool key_ranges_add(struct key_ranges *key_ranges, struct text record, struct error *err);
MUST_CHECK bool key_ranges_flush(struct key_ranges *key_ranges, struct error *err);
void key_ranges_free(struct key_ranges *key_ranges);
DEFINE_CLEANUP(struct key_ranges *, key_ranges_free)

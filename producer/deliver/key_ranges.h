/*
 * Sorts rows into ranges of their keys, and hands each range over in key order whenever it has a chunk's
 * worth. A chunk then meets a few pages of the key's index many times each, where rows in file order would
 * each miss the processor's cache. And since neighbours in the table go into different chunks, an update
 * finds the room that an earlier one has left on its page, which spares it every index (PostgreSQL's "HOT"
 * update).
 */
#pragma once

#include "producer/plan/plan.h"

struct key_ranges;

/* Is given a chunk's worth of encoded records, which it borrows. */
typedef bool key_ranges_take(void *context, const struct text *records, size_t count, struct error *err);

/*
 * For the rows in one state. Leaves `*key_ranges` NULL where ranges would gain nothing, or where the order of
 * the rows matters.
 */
MUST_CHECK bool key_ranges_open(struct key_ranges **key_ranges, struct plan *plan, enum entry_state state,
                                key_ranges_take *take, void *context, struct error *err);
MUST_CHECK bool key_ranges_add(struct key_ranges *key_ranges, struct text record, struct error *err);
MUST_CHECK bool key_ranges_flush(struct key_ranges *key_ranges, struct error *err);
void key_ranges_free(struct key_ranges *key_ranges);
DEFINE_CLEANUP(struct key_ranges *, key_ranges_free)

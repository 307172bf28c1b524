/*
 * Finds rows of the feed that are equal in a unique index, where only PostgreSQL can judge that. Their values
 * go to a temporary table, which is sorted as the index would be. Each call may be repeated after an outage.
 */
#pragma once

#include "producer/plan/plan.h"

/* For keys such as citext, whose equal values can differ in bytes: the last row supersedes the others. */
MUST_CHECK bool collisions_supersede(struct plan *plan, struct error *err);

/*
 * Marks as contested each row to be sent that may claim the same value as an earlier one in another unique
 * index. Then file order, not timing, decides between them. Marking too many only costs time.
 */
MUST_CHECK bool collisions_contest(struct plan *plan, struct error *err);

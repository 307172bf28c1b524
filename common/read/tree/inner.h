/*
 * Records within a record, such as subcategories; only the walk calls this. An inner record is a stretch of
 * the outer one's tape, and is delivered after it.
 */
#pragma once

#include "common/read/tree/walk.h"

/* Notes that the item which was last added starts an inner record. */
void inner_start(struct walk *walk);

/* Where the problem of the innermost open record is noted. */
char *inner_problem(struct walk *walk);

/* Hands over the outer record and all within it, in the order of the document. */
enum feed_next inner_deliver_all(struct walk *walk);

void inner_forget_all(struct walk *walk);

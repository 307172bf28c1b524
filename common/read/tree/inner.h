/* Records within a record. They share its tape, and are handed over after it. */
#pragma once

#include "common/read/tree/walk.h"

/* Notes that the item which was last added starts one. */
void inner_start(struct walk *walk);

/* Where the problem of the innermost open record is noted. */
char *inner_problem(struct walk *walk);

/* Hands over the outer record and all within it, in the order of the document. */
enum feed_next inner_deliver_all(struct walk *walk);

void inner_forget_all(struct walk *walk);

/* Takes a feed into the plan's spool and index: one thread parses while another converts. */
#pragma once

#include "producer/plan/scan.h"

/* `*point_is_usual` is as the feed's header gives it. */
MUST_CHECK bool plan_read_feed(struct plan *plan, struct scan *scan, bool *point_is_usual, struct error *err);

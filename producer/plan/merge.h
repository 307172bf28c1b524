/* Under empty = "keep", a row's empty fields are filled from the earlier rows with its key. */
#pragma once

#include "producer/plan/plan.h"

/* Follows the index's `previous` links, and replaces the spool with one of merged records. */
MUST_CHECK bool merge_repeats(struct plan *plan, struct error *err);

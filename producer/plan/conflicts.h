/* Superseded rows whose values differ from those of the row that wins. They may be a sign that the key is too
 * short. */
#pragma once

#include "producer/plan/plan.h"

/* Counts and samples them in the plan. The index must still link the rows of each key. */
MUST_CHECK bool conflicts_find(struct plan *plan, struct error *err);

/* How far an open run has got, for the terminals of feedd-producer and feeddctl. */
#pragma once

#include "common/report/summary.h"

/* How many of the rows in its chunks are applied. Once its removals have begun: of its missing rows. */
int64_t progress_done(const struct summary *summary);

/* One line with a bar, and with the time left if the rate is above zero. The caller frees it. */
char *progress_bar(const struct summary *summary, double rows_per_second);

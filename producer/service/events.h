/* Server-sent events. The streams of one run share each look at the ledger. */
#pragma once

#include "producer/service/http.h"

struct watches *watches_new(void);
void watches_free(struct watches *watches);

handler stream_run_events, stream_batch_events;

/* Server-sent events. The streams of one run share each reading of the ledger. */
#pragma once

#include "producer/service/http.h"

struct subjects *subjects_new(void);
void subjects_free(struct subjects *subjects);

handler stream_run_events, stream_batch_events;

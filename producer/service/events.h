/* Server-sent events. The streams of one run share each reading of the ledger. */
#pragma once

#include "producer/service/http.h"

struct subjects *subjects_new(void);
void subjects_free(struct subjects *subjects);

/* Sends the route's report whenever it changes, until the run or batch is over. */
handler stream_events;

/* Hands buffers from one thread to some workers, a few at a time. A worker's failure returns to the giver. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/wait.h"

#include <pthread.h>

MUST_CHECK bool thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct error *err);

struct handoff;

/* Is called in a worker's thread, for each buffer that it gets. */
typedef bool handoff_work(void *context, size_t worker, struct text bytes, struct error *err);

/* Workers start as they are needed. A single one gets the buffers in order. */
struct handoff *handoff_new(size_t workers, handoff_work *work, void *context, struct waiter waiter);

/* Swaps `buffer` for an empty one. */
MUST_CHECK bool handoff_give(struct handoff *handoff, struct buffer *buffer, struct error *err);

/* Waits until all that was given is done. */
MUST_CHECK bool handoff_drain(struct handoff *handoff, struct error *err);

/* Drops what has not been started, and waits for what has. */
void handoff_free(struct handoff *handoff);
DEFINE_CLEANUP(struct handoff *, handoff_free)

/*
 * A bounded queue of buffers from one giving thread to a pool of worker threads. Buffers are swapped, not
 * copied. The giver waits while the queue is full, ticking its waiter. The first failure of a worker stops
 * all workers, and is returned by the next handoff_give or handoff_drain. Only the giving thread may call the
 * handoff_ functions.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/wait.h"

#include <pthread.h>

/* pthread_create, with its failure as an ERROR_FAILED. */
MUST_CHECK bool thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct error *err);

struct handoff;

/* Runs in a worker's thread for each buffer. Workers are numbered from 0; `bytes` is only borrowed. */
typedef bool handoff_work(void *context, size_t worker, struct text bytes, struct error *err);

/* Starts up to `workers` threads as they are needed. A single worker gets the buffers in order. */
struct handoff *handoff_new(size_t workers, handoff_work *work, void *context, struct waiter waiter);

/* Queues the content of `buffer`, and leaves an empty buffer in its place that the caller still owns. */
MUST_CHECK bool handoff_give(struct handoff *handoff, struct buffer *buffer, struct error *err);

/* Waits until the workers have finished every buffer that was given. */
MUST_CHECK bool handoff_drain(struct handoff *handoff, struct error *err);

/* Drops the buffers that no worker has taken, and waits for the work in progress. */
void handoff_free(struct handoff *handoff);
DEFINE_CLEANUP(struct handoff *, handoff_free)

/*
 * Measures and creates queues. The broker closes the channel when asked about an absent queue, so call
 * queue_probe and queue_ensure_pair before consuming or publishing.
 */
#pragma once

#include "common/amqp/connection.h"

/* Counts messages and consumers. An absent queue is an ERROR_TRANSIENT, and the channel stays closed. */
MUST_CHECK bool queue_measure(struct connection *connection, const char *queue, struct queue_state *state,
                              struct error *err);

/* As queue_measure, but an absent queue only clears `state->exists`, and the channel is opened again. */
MUST_CHECK bool queue_probe(struct connection *connection, const char *queue, struct queue_state *state,
                            struct error *err);

/* Creates whichever of the queue and its ".error" queue is absent. */
MUST_CHECK bool queue_ensure_pair(struct connection *connection, const char *queue, struct error *err);

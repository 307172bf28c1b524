/* Finding and creating queues. An absent queue closes the channel on the way, so do this before all else. */
#pragma once

#include "common/amqp/connection.h"

/* Here an absent queue is an ERROR_TRANSIENT, and the channel stays closed. */
MUST_CHECK bool queue_measure(struct connection *connection, const char *queue, struct queue_state *state,
                              struct error *err);

/* Here an absent queue is an answer like any other. */
MUST_CHECK bool queue_probe(struct connection *connection, const char *queue, struct queue_state *state,
                            struct error *err);

/* Creates whichever of the queue and its ".error" queue is absent. */
MUST_CHECK bool queue_ensure_pair(struct connection *connection, const char *queue, struct error *err);

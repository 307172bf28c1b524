/*
 * Connects to one broker URL and logs in. rabbitmq-c's calls for this block, so they run on a thread of their
 * own while the caller's waiter ticks.
 */
#pragma once

#include "common/amqp/broker.h"
#include "common/amqp/protocol.h"

struct handshake_limits {
    int64_t connect_ms; /* for each of the host's IP addresses, TLS included */
    int64_t login_ms;
};

/* Returns a connection for the caller to end with amqp_destroy_connection, or NULL. */
MUST_CHECK amqp_connection_state_t handshake_run(const char *url, const struct broker_settings *settings,
                                                 struct handshake_limits limits, struct waiter waiter,
                                                 struct error *err);

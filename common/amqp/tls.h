/* Sets up rabbitmq-c's TLS socket: whom to trust, which host to expect, and the client's certificate. */
#pragma once

#include "common/amqp/address.h"
#include "common/amqp/broker.h"
#include "common/amqp/protocol.h"

/* Call it before the socket is opened. A file that cannot be used is an ERROR_CONFIG. */
MUST_CHECK bool tls_configure(amqp_socket_t *socket, const struct address *address,
                              const struct broker_settings *settings, struct error *err);

/* Why this thread's last OpenSSL call failed. */
const char *tls_reason(void);

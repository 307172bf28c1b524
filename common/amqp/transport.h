/*
 * Bytes to and from a broker, over TCP or TLS, without ever blocking. rabbitmq-c's own sockets cannot serve:
 * a write to a broker in alarm, or to a silent one, would hold the thread for as long as that lasts.
 */
#pragma once

#include "common/amqp/address.h"
#include "common/base/text.h"
#include "common/base/wait.h"

struct transport {
    const struct address *address; /* NULL: closed */
    int fd;
    struct ssl_st *tls;
    bool has_received;
};

/* Call transport_close whatever the result. `address` is borrowed. */
MUST_CHECK bool transport_open(struct transport *transport, const struct address *address,
                               const char *ca_file, int64_t timeout_ms, struct waiter waiter,
                               struct error *err);

/* These move as many bytes as can move at once, which may be none. */
MUST_CHECK bool transport_read(struct transport *transport, char *room, size_t size, size_t *moved,
                               struct error *err);
MUST_CHECK bool transport_write(struct transport *transport, struct text bytes, size_t *moved,
                                struct error *err);
void transport_close(struct transport *transport);

/* From a host's name to a connected socket, with the waiter ticking all the while. */
#pragma once

#include "common/amqp/address.h"
#include "common/base/wait.h"

/* Gives a non-blocking socket. Each of the host's IP addresses has `timeout_ms` to answer. */
MUST_CHECK bool dial(const struct address *address, int64_t timeout_ms, struct waiter waiter, int *fd,
                     struct error *err);

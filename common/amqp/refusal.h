/* Turns the broker's refusals and rabbitmq-c's status codes into errors that name a cause and a remedy. */
#pragma once

#include "common/amqp/address.h"
#include "common/amqp/protocol.h"

/* For a channel or connection that the broker has closed. The kind tells an outage from a mistake. */
void refusal_explain(const struct address *address, int code, amqp_bytes_t text, struct error *err);

/* For a failed read. Call it at once, as it uses errno and OpenSSL's error queue. Returns false. */
bool refusal_explain_loss(const struct address *address, int status, struct error *err);

/* The same for a failed write, where the frame may also have been impossible to encode. */
bool refusal_explain_send(const struct address *address, int status, struct error *err);

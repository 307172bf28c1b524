/* What it means when the broker closes a channel or a connection. */
#pragma once

#include "common/amqp/address.h"
#include "common/amqp/protocol.h"

/* Fills `err` with the broker's own words, the remedy, and a kind that tells an outage from a mistake. */
void refusal_explain(const struct address *address, int code, amqp_bytes_t text, struct error *err);

/* Opens and closes a connection and its channel, and moves on to the next address after a failure. */
#pragma once

#include "common/amqp/connection.h"

/*
 * Logs in at the first address that works, and opens the channel. A failure lists the cause for each address.
 */
MUST_CHECK bool connection_open(struct connection *connection, struct error *err);

/* Opens the channel again if it has been closed. */
MUST_CHECK bool connection_open_channel(struct connection *connection, struct error *err);

/* Once this succeeds, the broker has seen every ack and has taken back every other delivery. */
MUST_CHECK bool connection_close_channel(struct connection *connection, struct error *err);

/*
 * Closes the connection, if it is open. If it is in order, this first tells the broker and waits a few
 * seconds at most for the answer.
 */
void connection_close(struct connection *connection);

/* Closes it after a failure, so that the next connection_open starts with the next address. */
void connection_abandon(struct connection *connection);

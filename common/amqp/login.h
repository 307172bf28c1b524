/* The start and the end of a connection. */
#pragma once

#include "common/amqp/connection.h"

/* Logs in at the first address that works, and opens the channel. */
MUST_CHECK bool connection_open(struct connection *connection, struct error *err);

/* Opens the channel again if it has been closed. */
MUST_CHECK bool connection_open_channel(struct connection *connection, struct error *err);

/* Once this succeeds, the broker has seen every ack and has taken back every other delivery. */
MUST_CHECK bool connection_close_channel(struct connection *connection, struct error *err);

/* Takes leave politely if the connection is in order, for a few seconds at most. It may be closed already. */
void connection_close(struct connection *connection);

/* The same after a failure: the next connection_open starts with the next address. */
void connection_abandon(struct connection *connection);

/* The inside of struct db. Only this folder's files include it. */
#pragma once

#include "common/pg/db.h"

struct db {
    char *url;
    int64_t heartbeat_ms;
    struct waiter waiter;
    PGconn *connection;
    char name[48];     /* its application_name, by which another connection can find it */
    PGresult *failure; /* see db_failure */
    bool is_probe;     /* it asks about another connection, and so is never probed itself */
    bool has_connected;
    enum {
        REPLY_NONE,
        REPLY_HEARD,
        REPLY_OVERDUE
    } reply; /* how the server met the last attempt to connect */
};

/* Does nothing if it is connected already. */
MUST_CHECK bool db_connect(struct db *db, struct error *err);
void db_disconnect(struct db *db);

/* Sends pending output and reads what has arrived, waiting until one of the two makes progress. */
MUST_CHECK bool db_exchange(struct db *db, struct error *err);

/* Disconnects, and reports libpq's last message as an outage. Returns false. */
bool db_fail_lost(struct db *db, struct error *err);

/* Turns the server's report into an error of the right kind, and takes over `result`. Returns false. */
bool db_fail_with(struct db *db, PGresult *result, struct error *err);

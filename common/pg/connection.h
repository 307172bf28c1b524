/* The inside of struct db, shared by this folder's files. */
#pragma once

#include "common/pg/db.h"

struct db {
    char *url;
    int64_t heartbeat_ms;
    struct waiter waiter;
    PGconn *connection;
    char name[48]; /* its application_name, by which another connection can find it */
    PGresult *failure;
    bool is_probe, has_connected;
    enum { REPLY_NONE, REPLY_HEARD, REPLY_OVERDUE } reply; /* to the last attempt to connect */
};

MUST_CHECK bool db_connect(struct db *db, struct error *err);
void db_disconnect(struct db *db);

/* Sends what is pending or takes in what has come, waiting until one of them can move on. */
MUST_CHECK bool db_exchange(struct db *db, struct error *err);

/* Disconnects, and reports libpq's last message as an outage. Returns false. */
bool db_fail_lost(struct db *db, struct error *err);

/* Turns the server's report into an error of the right kind, and keeps `result`. Returns false. */
bool db_fail_with(struct db *db, PGresult *result, struct error *err);

/* Making a connection, waiting on it, and telling a slow server from a silent one. */
#include "common/db/connection.h"

#include <errno.h>
#include <sys/socket.h>

DEFINE_CLEANUP(PQconninfoOption *, PQconninfoFree)

struct db *db_new(const char *url, int64_t heartbeat_ms, struct waiter waiter)
{
    struct db *db = allocate(1, sizeof *db);
    *db = (struct db){ .url = string_copy(url ? url : ""), .heartbeat_ms = heartbeat_ms, .waiter = waiter };
    return db;
}

void db_set_waiter(struct db *db, struct waiter waiter)
{
    db->waiter = waiter;
}

void db_disconnect(struct db *db)
{
    PQfinish(TAKE(db->connection));
}

void db_free(struct db *db)
{
    if (!db)
        return;
    db_disconnect(db);
    PQclear(db->failure);
    free(db->url);
    free(db);
}

/* libpq would quote a malformed URL, or the part of a password that it took for a host, in its message. */
static bool check_url(const char *url, struct error *err)
{
    CLEANUP(PQconninfoFreep) PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool valid = options != NULL;
    for (const PQconninfoOption *option = options; valid && option->keyword; option++) {
        const char *value = option->val ? option->val : "";
        if (strcmp(option->keyword, "port") == 0)
            valid = !value[strspn(value, "0123456789,")];
        if (strcmp(option->keyword, "host") == 0 || strcmp(option->keyword, "dbname") == 0)
            valid = !strstr(url, "://") || !strchr(value, '@') || !strchr(strchr(url, '/') + 2, ':');
    }
    return valid ||
           fail(err, ERROR_CONFIG,
                "the database setting is not valid; write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                "with characters such as @, / and %% in the password percent-encoded");
}

static char *first_line(const char *message)
{
    return string_format("%.*s", (int)strcspn(message, "\n"), message);
}

bool db_fail_lost(struct db *db, struct error *err)
{
    CLEANUP(freep) char *cause = first_line(PQerrorMessage(db->connection));
    db_disconnect(db);
    return fail(err, ERROR_TRANSIENT, "lost the connection to the database: %s", cause);
}

static bool fail_to_connect(struct db *db, struct error *err)
{
    /* No such role, wrong password, no such database, no CONNECT privilege; libpq has them only as text. */
    static const char *const refusals[] = { " 28000:", " 28P01:", " 3D000:", " 42501:" };
    const char *message = PQerrorMessage(db->connection);
    bool refused = PQconnectionNeedsPassword(db->connection);
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        refused = refused || strstr(message, refusals[i]);
    CLEANUP(freep) char *cause = first_line(message);
    db_disconnect(db);
    return fail(err, refused ? ERROR_CONFIG : ERROR_TRANSIENT, "cannot connect to the database: %s%s", cause,
                refused ? "; check the database setting or FEEDD_DATABASE_URL" : "");
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static void start_connecting(struct db *db)
{
    snprintf(db->name, sizeof db->name, "%.20s-%08x%08x", program_invocation_short_name, arc4random(),
             arc4random());
    const char *beat = db_format_int(db->heartbeat_ms / 1000, (char[24]){ 0 });
    /* The URL overrides what stands before it. */
    const char *const keywords[] = { "target_session_attrs",
                                     "keepalives_idle",
                                     "keepalives_interval",
                                     "keepalives_count",
                                     "dbname",
                                     "application_name",
                                     "client_encoding",
                                     NULL };
    const char *const values[] = { "read-write", beat, beat, "3", db->url, db->name, "UTF8", NULL };
    db->connection = PQconnectStartParams(keywords, values, true);
    PQsetErrorVerbosity(db->connection, PQERRORS_VERBOSE);
    PQsetNoticeProcessor(db->connection, ignore_notice, NULL);
}

bool db_connect(struct db *db, struct error *err)
{
    if (db->connection)
        return true;
    if (!check_url(db->url, err))
        return false;
    start_connecting(db);
    PostgresPollingStatusType state =
        PQstatus(db->connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; state != PGRES_POLLING_OK; state = PQconnectPoll(db->connection)) {
        if (state == PGRES_POLLING_FAILED)
            return fail_to_connect(db, err);
        int socket = PQsocket(db->connection);
        enum wait_result waited = wait_for_fd(socket, state == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                                              2 * db->heartbeat_ms, db->waiter, err);
        if (waited == WAIT_READY)
            continue;
        if (waited == WAIT_TIMEOUT)
            error_set(err, ERROR_TRANSIENT, "cannot connect to the database: %s:%s does not answer",
                      PQhost(db->connection), PQport(db->connection));
        /* While TCP is still connecting, breaking it off moves libpq on to the URL's next host. */
        if (waited == WAIT_TIMEOUT && PQstatus(db->connection) == CONNECTION_STARTED &&
            shutdown(socket, SHUT_RDWR) == 0)
            continue;
        db_disconnect(db);
        return false;
    }
    PQsetErrorVerbosity(db->connection, PQERRORS_DEFAULT);
    return PQsetnonblocking(db->connection, true) == 0 || db_fail_lost(db, err);
}

/*
 * Asks over a second connection whether the server is still working on this one's statement. If not, the way
 * between them is broken, and the abandoned session is ended so that its locks go.
 */
static bool is_abandoned(struct db *db)
{
    struct error ignored;
    CLEANUP(db_freep) struct db *probe = db_new(db->url, db->heartbeat_ms, db->waiter);
    probe->is_probe = true;
    DB_RESULT answer = db_query(probe, &ignored,
                                "SELECT count(*) FILTER (WHERE NOT stuck) = 0 AS abandoned,"
                                "       count(pg_terminate_backend(pid)) FILTER (WHERE stuck) "
                                "FROM (SELECT pid, coalesce(wait_event_type = 'Client' AND state_change < "
                                "now() - $2::interval, false) AS stuck"
                                "      FROM pg_stat_activity WHERE application_name = $1) AS session",
                                DB_TEXT(db->name), DB_TEXT("1s"));
    return answer && db_bool(answer, 0, "abandoned");
}

bool db_exchange(struct db *db, struct error *err)
{
    int unsent = PQflush(db->connection);
    if (unsent < 0)
        return db_fail_lost(db, err);
    for (;;) {
        enum wait_result waited = wait_for_fd(PQsocket(db->connection), unsent ? POLLIN | POLLOUT : POLLIN,
                                              2 * db->heartbeat_ms, db->waiter, err);
        if (waited == WAIT_READY)
            return PQconsumeInput(db->connection) || db_fail_lost(db, err);
        if (waited == WAIT_TIMEOUT && !db->is_probe && !is_abandoned(db))
            continue;
        if (waited == WAIT_TIMEOUT)
            error_set(err, ERROR_TRANSIENT, "lost the connection to the database: it went silent");
        db_disconnect(db);
        return false;
    }
}

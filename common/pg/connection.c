/* Making a connection, waiting on it, and telling a slow server from a silent one. */
#include "common/pg/connection.h"

#include "common/pg/hosts.h"
#include "common/pg/refusal.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/socket.h>

/* A probe's least heartbeat. With a shorter one, a server that is only busy would pass for a dead one. */
enum { SHORTEST_PROBE_BEAT_MS = 2000 };

/* Matches the session of the connection named $1, even if a pooler has added to that name. */
#define HAS_NAME "strpos(application_name, $1) > 0"

/* The host that is tried first. All connections share it, so that only one has to wait for a dead host. */
static atomic_size_t host_turn;

struct db *db_new(const char *url, int64_t heartbeat_ms, struct waiter waiter)
{
    struct db *db = allocate(1, sizeof *db);
    *db = (struct db){ .url = string_copy(url ? url : ""), .heartbeat_ms = heartbeat_ms, .waiter = waiter };
    snprintf(db->name, sizeof db->name, "%.20s-%08x%08x", program_invocation_short_name, arc4random(),
             arc4random());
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

/* Keeps one line for each host from libpq's message, and drops its hints and source locations. */
static void list_causes(const char *message, struct buffer *causes)
{
    for (const char *line = message; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        if (line == message || strncmp(line, "connection to ", strlen("connection to ")) == 0)
            buffer_list(causes, "; ", "%.*s", length, line);
        line += length;
    }
}

static bool fail_to_connect(struct db *db, struct error *err)
{
    const char *message = PQerrorMessage(db->connection);
    bool refused = PQconnectionNeedsPassword(db->connection) || refusal_is_lasting(message);
    CLEANUP(buffer_free) struct buffer causes = { 0 };
    list_causes(message, &causes);
    db_disconnect(db);
    return fail(err, refused ? ERROR_CONFIG : ERROR_TRANSIENT, "cannot connect to the database: %s%s",
                buffer_string(&causes), refused ? "; check the database setting or FEEDD_DATABASE_URL" : "");
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static void start_connecting(struct db *db, const struct hosts *hosts)
{
    const char *beat = db_format_int(db->heartbeat_ms / 1000, (char[24]){ 0 });
    /* libpq expands the URL in "dbname", so the URL overrides the settings before it but not those after. */
    const char *const settings[][2] = {
        { "target_session_attrs", "read-write" },
        { "keepalives_idle", beat },
        { "keepalives_interval", beat },
        { "keepalives_count", "3" },
        { "dbname", db->url },
        { "host", hosts->names },
        { "hostaddr", hosts->addresses },
        { "port", hosts->ports },
        { "application_name", db->name },
        { "client_encoding", "UTF8" },
    };
    const char *keywords[COUNT_OF(settings) + 1] = { 0 }, *values[COUNT_OF(settings) + 1] = { 0 };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keywords[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    db->connection = PQconnectStartParams(keywords, values, true);
    PQsetErrorVerbosity(db->connection, PQERRORS_VERBOSE); /* refusal.c needs the SQLSTATE in the text */
    PQsetNoticeProcessor(db->connection, ignore_notice, NULL);
}

static bool finish_connecting(struct db *db, struct error *err)
{
    db->reply = REPLY_NONE;
    PostgresPollingStatusType state =
        PQstatus(db->connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; state != PGRES_POLLING_OK; state = PQconnectPoll(db->connection)) {
        if (state == PGRES_POLLING_FAILED)
            return fail_to_connect(db, err);
        int socket = PQsocket(db->connection);
        enum wait_result waited = wait_for_fd(socket, state == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                                              2 * db->heartbeat_ms, db->waiter, err);
        if (waited == WAIT_READY && state == PGRES_POLLING_READING && db->reply == REPLY_NONE)
            db->reply = REPLY_HEARD;
        if (waited == WAIT_READY)
            continue;
        if (waited == WAIT_TIMEOUT) {
            db->reply = REPLY_OVERDUE;
            error_set(err, ERROR_TRANSIENT, "cannot connect to the database: %s:%s does not answer",
                      PQhost(db->connection), PQport(db->connection));
        }
        /* While TCP is still connecting, breaking it off moves libpq on to the host's next address. */
        if (waited == WAIT_TIMEOUT && PQstatus(db->connection) == CONNECTION_STARTED &&
            shutdown(socket, SHUT_RDWR) == 0)
            continue;
        db_disconnect(db);
        return false;
    }
    PQsetErrorVerbosity(db->connection, PQERRORS_DEFAULT);
    return PQsetnonblocking(db->connection, true) == 0 || db_fail_lost(db, err);
}

/* libpq moves past hosts that refuse. Past one that never answers, we move by rotating the list of hosts. */
static bool connect_to_any_host(struct db *db, struct error *err)
{
    for (size_t turn = host_turn, tried = 1;; tried++) {
        CLEANUP(hosts_free) struct hosts hosts = { 0 };
        if (!hosts_read(db->url, turn, &hosts, err))
            return false;
        start_connecting(db, &hosts);
        bool connected = finish_connecting(db, err);
        if (db->reply == REPLY_OVERDUE)
            host_turn = ++turn;
        if (connected || db->reply != REPLY_OVERDUE || err->kind != ERROR_TRANSIENT || tried == hosts.count)
            return connected;
    }
}

/*
 * After a reconnection, ends the session of the lost connection. If the server never learnt of the loss, that
 * session would keep its locks for hours.
 */
static bool end_former_sessions(struct db *db, struct error *err)
{
    bool ended = db_done(db_query(db, err,
                                  "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                                  "WHERE " HAS_NAME " AND pid <> pg_backend_pid() AND state <> 'idle'",
                                  DB_TEXT(db->name)));
    PQclear(TAKE(db->failure));
    return ended || db->connection; /* carry on if this role may not end sessions */
}

bool db_connect(struct db *db, struct error *err)
{
    if (db->connection)
        return true;
    if (!connect_to_any_host(db, err))
        return false;
    bool is_first = !db->has_connected;
    db->has_connected = true;
    return is_first || end_former_sessions(db, err);
}

/*
 * The silent-connection probe. A socket is equally quiet during a slow statement and after a firewall or
 * proxy has dropped the connection. Keepalives cannot tell, since a proxy answers them itself, and a timeout
 * would break slow statements. So a second connection looks for this one's session in pg_stat_activity, by
 * its unique application_name.
 *
 * The connection counts as abandoned if
 * - the probe gets no answer from the server either, or
 * - the session is gone, or
 * - the session is waiting for its client, and its state is over a second old: each side waits for the other.
 *
 * In doubt we go on waiting, and ask again after the next silence. That is so if the server or PgBouncer
 * answers but has no room for the probe, if the query fails, and if the probe's own name has been replaced on
 * the way, since this connection's name has then been replaced too.
 */
static bool is_abandoned(struct db *db)
{
    struct error failure;
    CLEANUP(db_freep)
    struct db *probe = db_new(db->url, MAX(db->heartbeat_ms, SHORTEST_PROBE_BEAT_MS), db->waiter);
    probe->is_probe = true;
    if (!db_connect(probe, &failure))
        return failure.kind == ERROR_TRANSIENT && probe->reply != REPLY_HEARD;
    DB_RESULT working =
        db_query(probe, &failure,
                 "SELECT FROM pg_stat_activity WHERE " HAS_NAME " "
                 "AND (wait_event_type = 'Client' AND state_change < now() - interval '1 s') IS NOT TRUE "
                 "OR strpos(current_setting('application_name'), $2) = 0",
                 DB_TEXT(db->name), DB_TEXT(probe->name));
    return working && PQntuples(working) == 0;
}

/* Whether the server has answered after all, while the probe was running. */
static bool has_news(const struct db *db)
{
    return poll(&(struct pollfd){ .fd = PQsocket(db->connection), .events = POLLIN }, 1, 0) > 0;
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
        if (waited == WAIT_TIMEOUT && !db->is_probe && (!is_abandoned(db) || has_news(db)))
            continue;
        if (waited == WAIT_TIMEOUT)
            error_set(err, ERROR_TRANSIENT, "lost the connection to the database: it went silent");
        db_disconnect(db);
        return false;
    }
}

struct waiter db_waiter(const struct db *db)
{
    return db->waiter;
}

bool db_is_connected(const struct db *db)
{
    return db->connection != NULL;
}

/* What a server's error means for feedd: reject a row, wait and retry, or give the chunk up. */
#include "common/pg/connection.h"

/* The first entry that is a prefix of the SQLSTATE decides; anything else is ERROR_FAILED. */
static const struct {
    const char *sqlstate;
    enum error_kind kind;
    bool reconnect;
} meanings[] = {
    { "2200H", ERROR_FAILED, false },    /* a sequence is used up, which is no row's fault */
    { "22", ERROR_ROW, false },          /* data exception */
    { "23", ERROR_ROW, false },          /* a constraint */
    { "P0001", ERROR_ROW, false },       /* RAISE in a trigger */
    { "P0002", ERROR_ROW, false },       /* a trigger's SELECT INTO STRICT found no row */
    { "P0003", ERROR_ROW, false },       /* the same found several */
    { "P0004", ERROR_ROW, false },       /* a trigger's ASSERT */
    { "45", ERROR_ROW, false },          /* what MySQL-style triggers raise */
    { "U", ERROR_ROW, false },           /* user-defined */
    { "54000", ERROR_ROW, false },       /* too large for an index or a page */
    { "54001", ERROR_ROW, false },       /* nested too deeply */
    { "25006", ERROR_TRANSIENT, true },  /* a standby, after a failover */
    { "25P03", ERROR_TRANSIENT, true },  /* idle in a transaction for too long */
    { "25P04", ERROR_TRANSIENT, true },  /* transaction_timeout */
    { "08", ERROR_TRANSIENT, true },     /* the connection */
    { "57P", ERROR_TRANSIENT, true },    /* shutting down or starting */
    { "57", ERROR_TRANSIENT, false },    /* cancelled, or statement_timeout */
    { "40", ERROR_TRANSIENT, false },    /* deadlock or serialization failure */
    { "53", ERROR_TRANSIENT, false },    /* out of disk, memory or connections */
    { "55P03", ERROR_TRANSIENT, false }, /* lock_timeout */
    { "58000", ERROR_TRANSIENT, false }, /* system error */
    { "58030", ERROR_TRANSIENT, false }, /* I/O error */
};

bool db_fail_with(struct db *db, PGresult *result, struct error *err)
{
    PQclear(db->failure);
    db->failure = result;
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (!sqlstate)
        return db_fail_lost(db, err);
    size_t i = 0;
    while (i < COUNT_OF(meanings) &&
           strncmp(sqlstate, meanings[i].sqlstate, strlen(meanings[i].sqlstate)) != 0)
        i++;
    bool known = i < COUNT_OF(meanings), fatal = severity && strcmp(severity, "ERROR") != 0;
    enum error_kind kind = fatal ? ERROR_TRANSIENT : known ? meanings[i].kind : ERROR_FAILED;
    /* A row that row-level security refuses has the SQLSTATE of a missing privilege. */
    const char *function = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    if (function && strcmp(function, "ExecWithCheckOptions") == 0)
        kind = ERROR_ROW;
    if (fatal || (known && meanings[i].reconnect))
        db_disconnect(db);
    return fail(err, kind, "%s%s", kind == ERROR_TRANSIENT ? "database: " : "",
                PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
}

const PGresult *db_failure(const struct db *db)
{
    return db->failure;
}

bool db_failed_with(const struct db *db, const char *sqlstate)
{
    const char *found = PQresultErrorField(db->failure, PG_DIAG_SQLSTATE);
    return found && strncmp(found, sqlstate, strlen(sqlstate)) == 0;
}

#include "common/apply/poison.h"

#include <sys/param.h>

enum {
    /* An operator may well end a few of one chunk's sessions, so a low max_attempts does not apply. */
    FEWEST_TRIES = 5,
    /* A connection that breaks with no message and no crash is more likely the network's fault, and earns
       only one. */
    POINTS_PER_TRY = 5,
};

void poison_note_failed_write(struct poison_evidence *evidence, const struct db *db,
                              const struct error *cause)
{
    const char *severity = PQresultErrorField(db_failure(db), PG_DIAG_SEVERITY_NONLOCALIZED);
    if (db_failed_with(db, OUT_OF_MEMORY))
        evidence->last_write = WRITE_OUT_OF_MEMORY;
    else if (severity && strcmp(severity, "ERROR") != 0)
        evidence->last_write = WRITE_TERMINATED;
    else if (cause->kind == ERROR_TRANSIENT && !db_is_connected(db))
        evidence->last_write = WRITE_CUT_OFF;
    else
        evidence->last_write = WRITE_BLAMELESS;
    evidence->cause = *cause;
    evidence->failures = 0;
    if (evidence->last_write == WRITE_BLAMELESS)
        *evidence = (struct poison_evidence){ 0 };
}

/* A restart or a failover changes the server's start time. A backend's crash shows as a reset of the
 * statistics. */
static bool weigh(struct poison_evidence *evidence, struct db *db, struct error *err)
{
    DB_RESULT server =
        db_script(db, err,
                  "SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000)::bigint AS started_at, "
                  "(extract(epoch FROM stats_reset) * 1000)::bigint AS crashed_at FROM pg_stat_bgwriter");
    if (!server)
        return false;
    int64_t started_at = db_int(server, 0, "started_at"), crashed_at = db_int(server, 0, "crashed_at");
    bool has_crashed = crashed_at != evidence->crashed_at;
    bool was_outage = started_at != evidence->started_at || (evidence->failures > 1 && !has_crashed);
    if (was_outage)
        evidence->tries = evidence->points = 0;
    else
        evidence->points += evidence->last_write == WRITE_CUT_OFF && !has_crashed ? 1 : POINTS_PER_TRY;
    evidence->tries++;
    evidence->started_at = started_at;
    evidence->crashed_at = crashed_at;
    return true;
}

bool poison_judge(struct poison_evidence *evidence, struct db *db, int64_t max_attempts, bool *is_poison,
                  struct error *reason, struct error *err)
{
    if (evidence->last_write == WRITE_BLAMELESS)
        return true;
    if (!weigh(evidence, db, err))
        return false;
    *is_poison = evidence->points / POINTS_PER_TRY >= MAX(max_attempts, FEWEST_TRIES);
    if (*is_poison && evidence->last_write == WRITE_OUT_OF_MEMORY)
        error_set(
            reason, ERROR_FAILED,
            "it ran out of memory or locks at %lld tries in a row (%s); raise max_locks_per_transaction, "
            "or see the server's log",
            (long long)evidence->tries, evidence->cause.message);
    else if (*is_poison)
        error_set(reason, ERROR_FAILED,
                  "it keeps killing its database backend: %lld tries in a row lost their connection (%s); "
                  "see the server's log",
                  (long long)evidence->tries, evidence->cause.message);
    evidence->last_write = WRITE_BLAMELESS;
    return true;
}

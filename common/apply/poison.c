#include "common/apply/poison.h"

#include <sys/param.h>

enum {
    /* An operator may well end a few of one chunk's sessions, so a low max_attempts does not apply. */
    FEWEST_STRIKES = 5,
    /* A connection that breaks without a word or a crash is more likely the network's doing: one point. */
    POINTS_PER_STRIKE = 5,
};

void strikes_note_failed_write(struct strikes *strikes, const struct db *db, const struct error *cause)
{
    const char *severity = PQresultErrorField(db_failure(db), PG_DIAG_SEVERITY_NONLOCALIZED);
    if (db_failed_with(db, OUT_OF_MEMORY))
        strikes->last_write = WRITE_OUT_OF_MEMORY;
    else if (severity && strcmp(severity, "ERROR") != 0)
        strikes->last_write = WRITE_TERMINATED;
    else if (cause->kind == ERROR_TRANSIENT && !db_is_connected(db))
        strikes->last_write = WRITE_CUT_OFF;
    else
        strikes->last_write = WRITE_BLAMELESS;
    strikes->cause = *cause;
    strikes->failures = 0;
    if (strikes->last_write == WRITE_BLAMELESS)
        *strikes = (struct strikes){ 0 };
}

/* A restart or a failover changes the first time. A backend's crash resets the statistics, and so the second.
 */
static bool weigh(struct strikes *strikes, struct db *db, struct error *err)
{
    DB_RESULT server =
        db_script(db, err,
                  "SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000)::bigint AS started_at, "
                  "(extract(epoch FROM stats_reset) * 1000)::bigint AS crashed_at FROM pg_stat_bgwriter");
    if (!server)
        return false;
    int64_t started_at = db_int(server, 0, "started_at"), crashed_at = db_int(server, 0, "crashed_at");
    bool has_crashed = crashed_at != strikes->crashed_at;
    bool was_outage = started_at != strikes->started_at || (strikes->failures > 1 && !has_crashed);
    if (was_outage)
        strikes->tries = strikes->points = 0;
    else
        strikes->points += strikes->last_write == WRITE_CUT_OFF && !has_crashed ? 1 : POINTS_PER_STRIKE;
    strikes->tries++;
    strikes->started_at = started_at;
    strikes->crashed_at = crashed_at;
    return true;
}

bool strikes_judge(struct strikes *strikes, struct db *db, int64_t max_attempts, bool *doomed,
                   struct error *doom, struct error *err)
{
    if (strikes->last_write == WRITE_BLAMELESS)
        return true;
    if (!weigh(strikes, db, err))
        return false;
    *doomed = strikes->points / POINTS_PER_STRIKE >= MAX(max_attempts, FEWEST_STRIKES);
    if (*doomed && strikes->last_write == WRITE_OUT_OF_MEMORY)
        error_set(
            doom, ERROR_FAILED,
            "it ran out of memory or locks at %lld tries in a row (%s); raise max_locks_per_transaction, "
            "or see the server's log",
            (long long)strikes->tries, strikes->cause.message);
    else if (*doomed)
        error_set(doom, ERROR_FAILED,
                  "it keeps killing its database backend: %lld tries in a row lost their connection (%s); "
                  "see the server's log",
                  (long long)strikes->tries, strikes->cause.message);
    strikes->last_write = WRITE_BLAMELESS;
    return true;
}

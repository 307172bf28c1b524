#include "common/pg/sequence.h"

#include "common/base/log.h"

#include <pthread.h>

/*
 * setval would move the sequence backwards if the application drew past the goal between our reading it and
 * our call. So a goal within NEAR_STEPS is reached by calling nextval repeatedly. A role that may not call
 * setval does the same for up to MOST_STEPS.
 */
enum { NEAR_STEPS = 10000, MOST_STEPS = 1000000 };

void sequence_warn(const struct sequence *sequence)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct strings warned;
    pthread_mutex_lock(&lock);
    if (!strings_has(&warned, sequence->sql))
        log_warning("this role may not move sequence %s past the ids that it imports, so the application's "
                    "inserts may fail; GRANT USAGE, UPDATE ON SEQUENCE %s to this role",
                    sequence->sql, sequence->sql);
    strings_intern(&warned, sequence->sql);
    pthread_mutex_unlock(&lock);
}

char *sequence_furthest_sql(const struct sequence *sequence, const char *rows)
{
    return string_format(
        "SELECT seqincrement AS step, "
        "  CASE WHEN seqincrement > 0 THEN max(s.c0) ELSE min(s.c0) END::bigint AS id "
        "FROM %s, pg_sequence WHERE seqrelid = %u AND s.c0 BETWEEN seqmin AND seqmax GROUP BY 1",
        rows, sequence->oid);
}

/*
 * Finds how many steps away `id` is, and the value that they lead to. That goal stays on the sequence's own
 * stride, because servers that share a table may tell their ids apart by the remainder.
 */
static PGresult *measure(const struct sequence *sequence, struct db *db, long long id, long long step,
                         struct error *err)
{
    PIECE name = db_literal(sequence->sql);
    return db_script(
        db, err,
        "SELECT pg_advisory_xact_lock(hashtextextended('feedd sequence', %u)); "
        "WITH place AS MATERIALIZED (SELECT coalesce((SELECT last_value FROM pg_sequences "
        "  WHERE format('%%I.%%I', schemaname, sequencename) = %s), nextval(%u))::numeric AS last) "
        "SELECT steps, last + steps * %lld AS goal FROM place, div(%lld - last, %lld) AS steps",
        sequence->oid, name, sequence->oid, step, id, step);
}

static bool move(const struct sequence *sequence, struct db *db, const PGresult *furthest, struct error *err)
{
    long long step = db_int(furthest, 0, "step");
    DB_RESULT way = measure(sequence, db, db_int(furthest, 0, "id"), step, err);
    if (!way)
        return false;
    long long steps = db_int(way, 0, "steps"), goal = db_int(way, 0, "goal");
    if (steps > NEAR_STEPS && sequence->may_set)
        return db_done(db_script(db, err, "SELECT setval(%u, %lld)", sequence->oid, goal));
    if (steps > MOST_STEPS)
        sequence_warn(sequence);
    return steps <= 0 || steps > MOST_STEPS ||
           db_done(db_script(db, err,
                             "WITH RECURSIVE drawn (id) AS (SELECT nextval(%u) UNION ALL "
                             "  SELECT nextval(%u) FROM drawn WHERE id %s %lld) SELECT count(*) FROM drawn",
                             sequence->oid, sequence->oid, step > 0 ? "<" : ">", goal));
}

/*
 * measure takes an advisory lock, which keeps consumers from undoing each other's setval. Rolling back to the
 * savepoint releases that lock early, and leaves the sequence moved, as sequences ignore rollbacks.
 */
bool sequence_advance(const struct sequence *sequence, struct db *db, const PGresult *furthest,
                      struct error *err)
{
    return !PQntuples(furthest) ||
           (db_done(db_script(db, err, "SAVEPOINT feedd_sequence")) && move(sequence, db, furthest, err) &&
            db_done(db_script(db, err, "ROLLBACK TO feedd_sequence; RELEASE feedd_sequence")));
}

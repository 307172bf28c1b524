#include "common/ledger/queues.h"

bool queues_poll(struct db *db, const struct strings *queues, struct queue_runs *runs, bool *anyone_busy,
                 struct error *err)
{
    CLEANUP(freep) char *list = db_text_array(queues);
    DB_RESULT result =
        db_query(db, err,
                 "SELECT *, CASE WHEN lacking THEN feedd.anyone_busy() END AS busy FROM ("
                 "  SELECT queue, active, EXISTS (SELECT FROM feedd.lacking_chunks(queue, '1 s')) AS lacking"
                 "  FROM feedd.open_queues() WHERE queue = ANY ($1)) queues",
                 DB_TEXT(list));
    memset(runs, 0, queues->count * sizeof *runs);
    *anyone_busy = false;
    for (int i = 0; i < PQntuples(result); i++) {
        runs[strings_find(queues, db_string(result, i, "queue"))] =
            (struct queue_runs){ true, db_bool(result, i, "active"), db_bool(result, i, "lacking") };
        *anyone_busy |= db_bool(result, i, "busy");
    }
    return result != NULL;
}

bool queue_declare_lost(struct db *db, const char *queue, int64_t quiet_ms, int64_t *runs, struct error *err)
{
    DB_RESULT result =
        db_query(db, err,
                 "SELECT feedd.end_run(id, 'failed', format('some of its chunks are gone from the "
                 "queue %s, which was purged or deleted; run it again', $1::text)) "
                 "FROM feedd.lacking_chunks($1, $2::bigint * interval '1 ms') AS id",
                 DB_TEXT(queue), DB_INT(quiet_ms));
    *runs = PQntuples(result);
    return result != NULL;
}

static bool add_queues(PGresult *result, struct strings *found)
{
    for (int i = 0; i < PQntuples(result); i++)
        strings_intern(found, db_string(result, i, "queue"));
    return db_done(result);
}

bool queues_open(struct db *db, struct strings *found, struct error *err)
{
    return add_queues(
        db_script(db, err, "SELECT queue FROM feedd.open_queues() WHERE queue IS NOT NULL ORDER BY 1"),
        found);
}

bool queues_awaited(struct db *db, const struct strings *queues, struct strings *found, struct error *err)
{
    CLEANUP(freep) char *list = db_text_array(queues);
    return add_queues(db_query(db, err, "SELECT * FROM feedd.awaited_queues($1) AS queue", DB_TEXT(list)),
                      found);
}

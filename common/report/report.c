#include "common/report/report.h"

#include "common/report/summary.h"

static char *summary_json(struct db *db, int64_t run, struct summary *summary, struct error *err)
{
    if (!summary_load(db, run, summary, err) ||
        (summary->finished_at && !summary->is_dry_run && !summary_load_groups(db, summary, err)))
        return NULL;
    if (summary->stored_json)
        return string_copy(summary->stored_json);
    struct json *json = json_new();
    json_open_object(json, NULL);
    summary_to_json(summary, json);
    if (summary->is_dry_run)
        json_bool(json, "dry_run", true);
    json_close_object(json);
    return json_finish(json);
}

char *report_run(struct db *db, int64_t number, bool *is_over, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    char *text = summary_json(db, number, &summary, err);
    *is_over = summary.finished_at != NULL;
    return text;
}

/* A batch has the first of these that any of its runs has. */
static const char *const statuses[] = { "running", "reading", "queued",   "cancelled",
                                        "failed",  "held",    "completed" };
enum { FIRST_ENDED = 3, FIRST_COMPLETE = 5 };

static bool add_runs(struct db *db, const PGresult *runs, struct json *json, struct counts *sum,
                     size_t *status, char **why, struct error *err)
{
    json_open_array(json, "runs");
    for (int i = 0; i < PQntuples(runs); i++) {
        CLEANUP(summary_free) struct summary summary = { 0 };
        PIECE text = summary_json(db, db_int(runs, i, "id"), &summary, err);
        if (!text)
            return false;
        json_raw(json, NULL, text);
        counts_add(sum, &summary.counts);
        if (!*why)
            *why = TAKE(summary.error);
        for (size_t earlier = 0; earlier < *status; earlier++)
            *status = summary_is(&summary, statuses[earlier]) ? earlier : *status;
    }
    json_close_array(json);
    return true;
}

char *report_batch(struct db *db, int64_t number, bool *is_over, struct error *err)
{
    DB_RESULT runs =
        db_query(db, err,
                 "SELECT id, request_group, request_ref FROM feedd.run_request "
                 "WHERE request = (SELECT request FROM feedd.run_request WHERE id = $1) ORDER BY id",
                 DB_INT(number));
    if (runs && !PQntuples(runs))
        error_set(err, ERROR_FAILED, "there is no batch %lld", (long long)number);
    if (!PQntuples(runs))
        return NULL;
    struct counts sum = { 0 };
    size_t status = COUNT_OF(statuses) - 1;
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_integer(json, "batch", db_int(runs, 0, "id"));
    json_string(json, "group", db_string(runs, 0, "request_group"));
    json_string(json, "ref", db_string(runs, 0, "request_ref"));
    PIECE why = NULL;
    bool is_whole = add_runs(db, runs, json, &sum, &status, &why, err);
    json_string(json, "status", statuses[status]);
    json_string(json, "error", why);
    counts_to_json(&sum, status >= FIRST_COMPLETE, json);
    json_close_object(json);
    *is_over = status >= FIRST_ENDED;
    PIECE text = json_finish(json);
    return is_whole ? TAKE(text) : NULL;
}

#include "common/report/notifier.h"

#include "common/base/handoff.h"
#include "common/base/log.h"
#include "common/read/source/url.h"
#include "common/report/report.h"

#include <stdatomic.h>

enum { POLL_EVERY_MS = 250, ANSWER_SECONDS = 10 };

struct notifier {
    const struct config *config;
    struct db *db;
    struct strings silent; /* the URLs that have cost this round a wait already */
    atomic_bool stopping;
    pthread_t thread;
};

static bool tick(void *context, struct error *err)
{
    return !((struct notifier *)context)->stopping || fail(err, ERROR_STOPPED, "the program is ending");
}

static const char *url_of(const struct config *config, const PGresult *notices, int row)
{
    for (const struct resource *resource = config->resources.items;
         resource < config->resources.items + config->resources.count; resource++)
        if (strcmp(resource->name, db_string(notices, row, "resource")) == 0 &&
            strcmp(resource->instance ?: "", db_string(notices, row, "instance")) == 0)
            return resource->notify_url;
    return NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static size_t discard(char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes, (void)context;
    return size * count;
}

static int is_stopping(void *notifier, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((struct notifier *)notifier)->stopping;
}

static bool post(struct notifier *notifier, const char *url, const char *body, struct error *err)
{
    CURL *curl = url_new_handle();
    struct curl_slist *headers =
        curl_slist_append(curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)ANSWER_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, notifier);
    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    if (result == CURLE_OPERATION_TIMEDOUT)
        strings_add(&notifier->silent, url);
    if (result != CURLE_OK)
        return fail(err, ERROR_TRANSIENT, "%s", curl_easy_strerror(result));
    return status / 100 == 2 || fail(err, ERROR_TRANSIENT, "it answers with status %ld", status);
}

/* Claiming them puts them off for longer than a try takes, so that a sender that dies loses nothing. */
static bool send_notices(struct notifier *notifier, const char *url, const char *ids, reporter *report,
                         int64_t run, struct error *err)
{
    DB_RESULT claimed =
        db_query(notifier->db, err,
                 "UPDATE feedd.notice SET attempts = attempts + 1, due_at = now() + $2::int * interval '1 s' "
                 "WHERE id = ANY (ARRAY(SELECT id FROM feedd.notice WHERE id = ANY ($1) ORDER BY id FOR "
                 "UPDATE)) AND due_at <= now() RETURNING attempts",
                 DB_TEXT(ids), DB_INT(ANSWER_SECONDS + 5));
    PIECE body = PQntuples(claimed) ? report(notifier->db, run, &(bool){ false }, err) : NULL;
    if (!body)
        return claimed && !PQntuples(claimed);
    if (post(notifier, url, body, err))
        return db_done(
            db_query(notifier->db, err, "DELETE FROM feedd.notice WHERE id = ANY ($1)", DB_TEXT(ids)));
    PIECE shown = url_shown(url);
    log_warning("run %lld: cannot notify %s: %s; it will be tried again", (long long)run, shown,
                err->message);
    return db_done(db_query(notifier->db, err,
                            "UPDATE feedd.notice SET due_at = now() + least(2 ^ least(attempts - 1, 12), "
                            "3600) * interval '1 s' WHERE id = ANY ($1)",
                            DB_TEXT(ids)));
}

/* Those of one batch that go to one URL are sent as one. */
static bool send_from(struct notifier *notifier, const PGresult *notices, int first, bool *is_taken,
                      struct error *err)
{
    const char *url = url_of(notifier->config, notices, first),
               *request = db_string(notices, first, "request");
    if (!url || strings_has(&notifier->silent, url))
        return true;
    SQL ids = { 0 };
    for (int i = first; i < (request ? PQntuples(notices) : first + 1); i++) {
        bool is_of_batch = request && db_int(notices, i, "request") == db_int(notices, first, "request");
        if (i == first || (is_of_batch && strcmp(url_of(notifier->config, notices, i) ?: "", url) == 0)) {
            buffer_list(&ids, ",", "%s", db_string(notices, i, "id"));
            is_taken[i] = true;
        }
    }
    PIECE list = string_format("{%s}", buffer_string(&ids));
    return send_notices(notifier, url, list, request ? report_batch : report_run,
                        db_int(notices, first, "run"), err);
}

static bool send_due(struct notifier *notifier, struct error *err)
{
    DB_RESULT notices =
        db_script(notifier->db, err,
                  "SELECT n.id, run, resource, instance, request FROM feedd.notice n "
                  "JOIN feedd.run r ON r.id = n.run LEFT JOIN feedd.run_request q ON q.id = n.run "
                  "WHERE due_at <= now() AND finished_at IS NOT NULL AND NOT EXISTS ("
                  "  SELECT FROM feedd.run JOIN feedd.run_request USING (id) "
                  "  WHERE request = q.request AND finished_at IS NULL) ORDER BY attempts, n.id");
    strings_free(&notifier->silent);
    CLEANUP(freep) bool *is_taken = allocate((size_t)PQntuples(notices) + 1, sizeof *is_taken);
    for (int i = 0; i < PQntuples(notices); i++)
        if (!is_taken[i] && !(tick(notifier, err) && send_from(notifier, notices, i, is_taken, err)))
            return false;
    return notices != NULL;
}

static struct notifier *notifier_new(const struct config *config)
{
    bool is_needed = false;
    for (size_t i = 0; i < config->resources.count; i++)
        is_needed |= config->resources.items[i].notify_url != NULL;
    struct notifier *notifier = is_needed ? allocate(1, sizeof *notifier) : NULL;
    if (notifier)
        *notifier = (struct notifier){ config, .db = db_new(config->database, config->broker.heartbeat_ms,
                                                            (struct waiter){ tick, notifier }) };
    return notifier;
}

static void notifier_free(struct notifier *notifier)
{
    db_free(notifier->db);
    strings_free(&notifier->silent);
    free(notifier);
}
DEFINE_CLEANUP(struct notifier *, notifier_free)

void notify_once(const struct config *config)
{
    CLEANUP(notifier_freep) struct notifier *notifier = stop_requested() ? NULL : notifier_new(config);
    struct error err;
    if (notifier && !send_due(notifier, &err))
        log_info("notices must wait: %s", err.message);
}

/* An outage of the database is for the program's main work to report. */
static void *keep_sending(void *context)
{
    struct error ignored;
    for (bool went_well = true;
         wait_ms(went_well ? POLL_EVERY_MS : 8 * POLL_EVERY_MS, (struct waiter){ tick, context }, &ignored);)
        went_well = send_due(context, &ignored);
    return NULL;
}

struct notifier *notifier_start(const struct config *config)
{
    CLEANUP(notifier_freep) struct notifier *notifier = notifier_new(config);
    struct error err;
    if (!notifier || thread_start(&notifier->thread, keep_sending, notifier, &err))
        return TAKE(notifier);
    log_error("this process sends no notices: %s", err.message);
    return NULL;
}

void notifier_stop(struct notifier *notifier)
{
    notifier->stopping = true;
    pthread_join(notifier->thread, NULL);
    notifier_free(notifier);
}

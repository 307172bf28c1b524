#include "producer/service/upload.h"

#include "common/read/source/url.h"
#include "common/report/report.h"
#include "producer/service/files.h"
#include "producer/service/pool.h"
#include "producer/service/scheduler.h"

#include <ctype.h>

/* No answer can be sent in mid-body. This much of a refused one is read, so that the caller may hear why. */
enum { MOST_DISCARDED_BYTES = 64 << 20, LONGEST_LABEL = 200 };

struct upload {
    struct submission *submission;
    struct new_file file;
    uint64_t discarded;
    unsigned refusal; /* a status, or 0 */
    struct error err;
};

void upload_free(struct upload *upload)
{
    submission_freep(&upload->submission);
    new_file_close(&upload->file);
    free(upload);
}

static bool refuse(struct upload *upload, unsigned status)
{
    upload->refusal = status;
    return false;
}

static bool check_size(const struct exchange *exchange, uint64_t size)
{
    struct upload *upload = exchange->upload;
    int64_t most = exchange->config->service.max_upload;
    return size <= (uint64_t)most ||
           fail(&upload->err, ERROR_FAILED,
                "the body is larger than max_upload (%lld bytes); compress it, or raise that",
                (long long)most) ||
           refuse(upload, MHD_HTTP_CONTENT_TOO_LARGE);
}

static bool have_one_source(const struct feed_settings *one, const struct feed_settings *other)
{
    bool is_same =
        strcmp(one->source ?: "", other->source ?: "") == 0 && one->command.count == other->command.count;
    for (size_t i = 0; i < one->command.count && is_same; i++)
        is_same = strcmp(one->command.items[i], other->command.items[i]) == 0;
    return is_same;
}

/* One supplier's file must not pass for another's, nor for a feed of another kind. */
static bool may_share_a_file(const struct selection *selection, struct error *err)
{
    const struct resource *first = selection->items[0], *with_instance = first;
    for (size_t i = 0; i < selection->count; i++) {
        const struct resource *resource = selection->items[i];
        if (!resources_overlap(resource, with_instance))
            return fail(err, ERROR_CONFIG, "a file is for one instance; name it with ?instance=");
        with_instance = resource->instance ? resource : with_instance;
        if (!have_one_source(&resource->feed, &first->feed) && !(resource->feed.member && first->feed.member))
            return fail(
                err, ERROR_CONFIG,
                "%s and %s have different sources, so one file cannot stand for both; send each its own",
                first->name, resource->name);
    }
    return true;
}

/* `is_final`: it is known whether there is a body. */
static bool check_submission(const struct exchange *exchange, bool is_final, size_t *count)
{
    struct upload *upload = exchange->upload;
    const struct submission *submission = upload->submission;
    struct error *err = &upload->err;
    CLEANUP(assignment_free) struct assignment assignment = { 0 };
    if (!submission_assign(submission, exchange->service, exchange->config, &assignment, err))
        return refuse(upload, MHD_HTTP_NOT_FOUND);
    *count = assignment.selection.count;
    for (size_t i = 0; i < *count; i++) {
        const struct resource *resource = assignment.selection.items[i];
        if (submission->url && !url_is_under(submission->url, &resource->allowed_urls))
            return fail(err, ERROR_FAILED, "the URL is not under allow_urls of resource %s",
                        resource->name) ||
                   refuse(upload, MHD_HTTP_FORBIDDEN);
    }
    if (submission->url && submission->upload)
        return fail(err, ERROR_CONFIG, "give a body or ?url=, not both") ||
               refuse(upload, MHD_HTTP_BAD_REQUEST);
    bool is_sound =
        (*count || !is_final || fail(err, ERROR_CONFIG, "no resource of the group has a source")) &&
        (!assignment.file || may_share_a_file(&assignment.selection, err)) &&
        (!is_final || *count > 1 ||
         import_has_feed(
             &(struct import){ .resource = assignment.selection.items[0], .options = &assignment.options },
             err));
    return is_sound || refuse(upload, MHD_HTTP_BAD_REQUEST);
}

/* The extension helps to tell the format. Nothing else of the caller's goes into a file's name. */
static void name_upload(const struct exchange *exchange)
{
    struct submission *submission = exchange->upload->submission;
    const char *name = http_parameter(exchange, "name") ?: "", *extension = strrchr(name, '.') ?: "";
    bool is_plain = *extension && strlen(extension) <= strlen(".ndjson");
    for (const char *at = extension + is_plain; is_plain && *at; at++)
        is_plain = isalnum((uint8_t)*at);
    char shown[LONGEST_LABEL];
    text_show_in(text_of(name), shown, sizeof shown);
    submission->upload = string_format(UPLOAD_PREFIX "%s%s", submission->batch, is_plain ? extension : "");
    submission->label = string_format("upload%s%s", *shown ? " " : "", shown);
}

static bool read_request(struct exchange *exchange)
{
    static const char *const known[] = { "partial", "dry_run", "url", "instance", "name", "ref", NULL };
    struct upload *upload = exchange->upload;
    struct submission *submission = upload->submission;
    struct error *err = &upload->err;
    submission->url = string_copy(http_parameter(exchange, "url"));
    submission->instance = string_copy(http_parameter(exchange, "instance"));
    if (!http_only(exchange, known, err) || !http_flag(exchange, "partial", &submission->partial, err) ||
        !http_flag(exchange, "dry_run", &submission->dry_run, err))
        return refuse(upload, MHD_HTTP_BAD_REQUEST);
    if (strncasecmp(http_header(exchange, "Content-Type") ?: "", "multipart/", strlen("multipart/")) == 0)
        return fail(err, ERROR_FAILED,
                    "send the feed itself as the body, not a form: curl --data-binary @FILE") ||
               refuse(upload, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE);
    if (scheduler_waiting(exchange->service->scheduler) >= MOST_WAITING_SUBMISSIONS)
        return fail(err, ERROR_FAILED, "%d requests are waiting already; try again later",
                    MOST_WAITING_SUBMISSIONS) ||
               refuse(upload, MHD_HTTP_SERVICE_UNAVAILABLE);
    uint64_t size = strtoull(http_header(exchange, "Content-Length") ?: "0", NULL, 10);
    if (size)
        name_upload(exchange);
    return check_size(exchange, size) && check_submission(exchange, false, &(size_t){ 0 });
}

static enum MHD_Result begin(struct exchange *exchange, bool is_group)
{
    struct upload *upload = exchange->upload = allocate(1, sizeof *upload);
    upload->submission = submission_new();
    *(is_group ? &upload->submission->group : &upload->submission->resource) = string_copy(exchange->name);
    return read_request(exchange) ? MHD_YES
                                  : http_refuse(exchange, upload->refusal, "%s", upload->err.message);
}

enum MHD_Result begin_resource_upload(struct exchange *exchange)
{
    return begin(exchange, false);
}

enum MHD_Result begin_group_upload(struct exchange *exchange)
{
    return begin(exchange, true);
}

static bool store(const struct exchange *exchange, struct text bytes)
{
    struct upload *upload = exchange->upload;
    if (!upload->submission->upload)
        name_upload(exchange);
    CLEANUP(freep)
    char *path = upload->file.path
                     ? NULL
                     : string_format("%s/%s", exchange->service->folder, upload->submission->upload);
    return check_size(exchange, upload->file.size + bytes.length) &&
           (((!path || new_file_open(&upload->file, path, &upload->err)) &&
             new_file_add(&upload->file, bytes, &upload->err)) ||
            refuse(upload, MHD_HTTP_INSUFFICIENT_STORAGE));
}

bool upload_add(struct exchange *exchange, struct text bytes)
{
    struct upload *upload = exchange->upload;
    if (!upload->refusal && store(exchange, bytes))
        return true;
    new_file_close(&upload->file);
    return (upload->discarded += bytes.length) <= MOST_DISCARDED_BYTES;
}

static bool keep(const struct exchange *exchange)
{
    struct upload *upload = exchange->upload;
    return !upload->submission->upload ||
           (store(exchange, text_of("")) &&
            (new_file_keep(&upload->file, &upload->err) || refuse(upload, MHD_HTTP_INSUFFICIENT_STORAGE)));
}

/* The submission is safe by now, so the answer is 202 even if the database has just gone. */
static enum MHD_Result answer(struct exchange *exchange, bool is_batch, int64_t first)
{
    struct error err;
    LOAN loan = pool_borrow(exchange->service->pool, &err);
    CLEANUP(freep)
    char *report =
        loan.db ? (is_batch ? report_batch : report_run)(loan.db, first, &(bool){ false }, &err) : NULL;
    if (!report)
        report = string_format("{\"%s\":%lld,\"status\":\"reading\"}", is_batch ? "batch" : "run",
                               (long long)first);
    CLEANUP(freep)
    char *location = string_format("/api/%s/%lld", is_batch ? "batches" : "runs", (long long)first);
    struct MHD_Response *response = http_text(text_of(report), "application/json");
    if (response)
        MHD_add_response_header(response, "Location", location);
    return http_send(exchange, MHD_HTTP_ACCEPTED, response);
}

/* An empty file must not start a run of the configured source. Only these signs tell it from no file. */
static bool is_empty_upload(const struct exchange *exchange)
{
    const struct submission *submission = exchange->upload->submission;
    return !submission->upload && !submission->url &&
           (http_parameter(exchange, "name") || *(http_header(exchange, "Content-Type") ?: "") ||
            http_header(exchange, "Transfer-Encoding"));
}

enum MHD_Result finish_upload(struct exchange *exchange)
{
    struct upload *upload = exchange->upload;
    size_t count = 0;
    bool is_empty = is_empty_upload(exchange);
    if (is_empty)
        name_upload(exchange);
    if (upload->refusal || !check_submission(exchange, true, &count) || !keep(exchange))
        return http_refuse(exchange, upload->refusal, "%s%s", upload->err.message,
                           is_empty ? "; " EMPTY_UPLOAD_REMEDY : "");
    bool is_batch = upload->submission->group || count > 1;
    int64_t first = 0;
    if (!scheduler_submit(exchange->service->scheduler, TAKE(upload->submission), is_batch,
                          http_parameter(exchange, "ref"), &first, &upload->err))
        return http_fail(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, &upload->err);
    return answer(exchange, is_batch, first);
}

#include "producer/service/routes.h"

#include "common/base/cli.h"
#include "producer/service/auth.h"
#include "producer/service/events.h"
#include "producer/service/upload.h"
#include "producer/service/views.h"

static const struct asset {
    const char *name, *content;
} assets[] = {
#include "producer/service/page.inc"
};

static const char description[] = {
#include "producer/service/openapi.json.inc"
};

static const struct asset *find_asset(const char *name)
{
    for (const struct asset *asset = assets; asset < assets + COUNT_OF(assets); asset++)
        if (strcmp(asset->name, *name ? name : "index.html") == 0)
            return asset;
    return NULL;
}

static enum MHD_Result show_asset(struct exchange *exchange)
{
    static const char *const types[][2] = { { ".html", "text/html; charset=utf-8" },
                                            { ".css", "text/css; charset=utf-8" },
                                            { ".js", "text/javascript; charset=utf-8" },
                                            { ".svg", "image/svg+xml" } };
    const struct asset *asset = find_asset(exchange->name);
    for (size_t i = 0; asset && i < COUNT_OF(types); i++)
        if (strcmp(strrchr(asset->name, '.'), types[i][0]) == 0)
            return http_send(exchange, MHD_HTTP_OK, http_text(text_of(asset->content), types[i][1]));
    return http_refuse(exchange, MHD_HTTP_NOT_FOUND, "there is no such file");
}

static enum MHD_Result show_health(struct exchange *exchange)
{
    return http_send_json(exchange, MHD_HTTP_OK, "{\"status\":\"ok\"}");
}

static enum MHD_Result show_description(struct exchange *exchange)
{
    return http_send(exchange, MHD_HTTP_OK, http_text(text_of(description), "application/json"));
}

static const struct route routes[] = {
    { "GET", "/healthz", show_health, .is_public = true },
    { "GET", "/metrics", .answer = show_metrics },
    { "GET", "/api/openapi.json", .answer = show_description },
    { "POST", "/api/session", .answer = begin_session },
    { "DELETE", "/api/session", .answer = end_session },
    { "GET", "/api/resources", .answer = list_resources },
    { "POST", "/api/resources/*/runs", finish_upload, .begin = begin_resource_upload },
    { "POST", "/api/groups/*/runs", finish_upload, .begin = begin_group_upload },
    { "GET", "/api/runs", .answer = list_runs },
    { "GET", "/api/runs/#", show_report, .report = report_run },
    { "GET", "/api/runs/#/events", stream_events, .report = report_run },
    { "GET", "/api/runs/#/rejects.csv", .answer = show_rejects },
    { "POST", "/api/runs/#/cancel", act, .report = report_run, .action = action_cancel },
    { "POST", "/api/runs/#/retry", act, .report = report_run, .action = action_retry },
    { "POST", "/api/runs/#/approve", act, .report = report_run, .action = action_approve },
    { "GET", "/api/batches/#", show_report, .report = report_batch },
    { "GET", "/api/batches/#/events", stream_events, .report = report_batch },
    { "POST", "/api/batches/#/cancel", act, .report = report_batch, .action = action_cancel_batch },
    { "GET", "/*", show_asset, .is_public = true },
};

static bool matches(struct exchange *exchange, const char *pattern, const char *path)
{
    size_t fixed = strcspn(pattern, "*#");
    if (strncmp(pattern, path, fixed) != 0 || !pattern[fixed])
        return strcmp(pattern, path) == 0;
    size_t length = strcspn(path + fixed, "/");
    if (strcmp(pattern + fixed + 1, path + fixed + length) != 0)
        return false;
    free(exchange->name);
    exchange->name = string_format("%.*s", (int)length, path + fixed);
    return pattern[fixed] == '*' ||
           cli_number("", exchange->name, (uint64_t *)&exchange->number, &(struct error){ 0 });
}

static enum MHD_Result begin(struct exchange *exchange, const char *path, const char *method)
{
    const char *other_method = NULL;
    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes) && !exchange->route; route++) {
        if (!matches(exchange, route->path, path))
            continue;
        exchange->route = strcmp(route->method, method) == 0 ? route : NULL;
        other_method = other_method ?: route->method;
    }
    const char *refusal = exchange->route && exchange->route->is_public
                              ? NULL
                              : auth_refusal(exchange, strcmp(method, "GET") != 0);
    if (refusal)
        return http_refuse(exchange, MHD_HTTP_UNAUTHORIZED, "%s", refusal);
    if (!exchange->route && other_method)
        return http_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes %s", other_method);
    if (!exchange->route)
        return http_refuse(exchange, MHD_HTTP_NOT_FOUND, "there is no such call; see /api/openapi.json");
    return exchange->route->begin ? exchange->route->begin(exchange) : MHD_YES;
}

enum MHD_Result route_request(void *service, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body, size_t *body_length,
                              void **context)
{
    enum { MOST_IGNORED_BYTES = 64 << 10 };
    (void)version;
    struct exchange *exchange = *context;
    if (!exchange) {
        exchange = *context = allocate(1, sizeof *exchange);
        *exchange =
            (struct exchange){ service, ((struct service *)service)->config, .connection = connection };
        return begin(exchange, path, method);
    }
    struct text bytes = { body, *body_length };
    *body_length = 0;
    if (exchange->is_answered)
        return MHD_YES;
    if (!bytes.length)
        return exchange->route->answer(exchange);
    return (exchange->upload ? upload_add(exchange, bytes)
                             : (exchange->ignored += bytes.length) <= MOST_IGNORED_BYTES)
               ? MHD_YES
               : MHD_NO;
}

void route_completed(void *service, struct MHD_Connection *connection, void **context,
                     enum MHD_RequestTerminationCode why)
{
    (void)service, (void)connection, (void)why;
    struct exchange *exchange = take_pointer(context);
    if (!exchange)
        return;
    if (exchange->upload)
        upload_free(exchange->upload);
    free(exchange->name);
    free(exchange);
}

#include "producer/service/http.h"

#include "common/base/cli.h"

const char *http_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const struct exchange *exchange, const char *name)
{
    const char *value = NULL;
    bool is_given = MHD_lookup_connection_value_n(exchange->connection, MHD_GET_ARGUMENT_KIND, name,
                                                  strlen(name), &value, NULL) == MHD_YES;
    return is_given ? value ?: "" : NULL;
}

bool http_flag(const struct exchange *exchange, const char *name, bool *value, struct error *err)
{
    const char *given = http_parameter(exchange, name);
    if (!given)
        return true;
    *value = !*given || strcmp(given, "1") == 0 || strcasecmp(given, "true") == 0;
    return *value || strcmp(given, "0") == 0 || strcasecmp(given, "false") == 0 ||
           fail(err, ERROR_CONFIG, "%s must be 1 or 0", name);
}

bool http_number(const struct exchange *exchange, const char *name, uint64_t *value, struct error *err)
{
    const char *given = http_parameter(exchange, name);
    return !given || cli_number(name, given, value, err);
}

struct screening {
    const char *const *names;
    const char *stranger;
};

static enum MHD_Result screen(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind, (void)value;
    struct screening *screening = context;
    const char *const *known = screening->names;
    while (*known && strcmp(*known, name) != 0)
        known++;
    screening->stranger = *known || !*name ? NULL : name;
    return screening->stranger ? MHD_NO : MHD_YES;
}

bool http_only(const struct exchange *exchange, const char *const *names, struct error *err)
{
    struct screening screening = { .names = names };
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, screen, &screening);
    const char *nearest = NULL;
    for (; screening.stranger && *names; names++)
        name_keep_nearest(screening.stranger, *names, &nearest);
    return !screening.stranger || fail(err, ERROR_CONFIG, "unknown parameter \"%s\"; did you mean %s?",
                                       TEXT_SHOW(text_of(screening.stranger)), nearest);
}

struct MHD_Response *http_text(struct text body, const char *type)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.length, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    if (response)
        MHD_add_response_header(response, "Content-Type", type);
    return response;
}

enum MHD_Result http_send(struct exchange *exchange, unsigned status, struct MHD_Response *response)
{
    static const char *const headers[][2] = {
        { "Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
          "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
        { "X-Content-Type-Options", "nosniff" },
        { "Referrer-Policy", "no-referrer" },
        { "Cache-Control", "no-store" },
    };
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    enum MHD_Result result = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    exchange->is_answered = true;
    return result;
}

enum MHD_Result http_send_json(struct exchange *exchange, unsigned status, const char *json)
{
    CLEANUP(freep) char *line = string_format("%s\n", json);
    return http_send(exchange, status, http_text(text_of(line), "application/json"));
}

enum MHD_Result http_refuse(struct exchange *exchange, unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *cause = string_vformat(format, arguments);
    va_end(arguments);
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_string(json, "error", cause);
    json_close_object(json);
    CLEANUP(freep) char *body = json_finish(json);
    return http_send_json(exchange, status, body);
}

enum MHD_Result http_fail(struct exchange *exchange, unsigned status, const struct error *err)
{
    bool is_callers = err->kind == ERROR_CONFIG || err->kind == ERROR_ROW;
    return http_refuse(exchange,
                       err->kind == ERROR_FAILED ? status
                       : is_callers              ? MHD_HTTP_BAD_REQUEST
                                                 : MHD_HTTP_SERVICE_UNAVAILABLE,
                       "%s", err->message);
}

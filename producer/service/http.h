/* One HTTP request, and the ways to answer it. Each connection has a thread, so a handler may wait. */
#pragma once

#include "common/apply/actions.h"
#include "common/report/report.h"
#include "producer/service/state.h"

#include <microhttpd.h>

struct exchange {
    struct service *service;
    const struct config *config;
    struct MHD_Connection *connection;
    const struct route *route;
    char *name;     /* what stands for the * in the route's path */
    int64_t number; /* the same, if it is one */
    struct upload *upload;
    size_t ignored; /* of a body that the call has no use for */
    bool is_answered;
};

typedef enum MHD_Result handler(struct exchange *exchange);

struct route {
    const char *method, *path; /* in a path, * is a name and # a number */
    handler *answer;
    handler *begin;     /* sees the request before its body; may be NULL */
    reporter *report;   /* for the calls on one run or batch */
    run_action *action; /* for those of them that change it */
    bool is_public;
};

/* NULL if it is absent. */
const char *http_header(const struct exchange *exchange, const char *name);
const char *http_parameter(const struct exchange *exchange, const char *name);

/* Each of these is an ERROR_CONFIG if the value is wrong. An absent one leaves `*value` alone. */
MUST_CHECK bool http_flag(const struct exchange *exchange, const char *name, bool *value, struct error *err);
MUST_CHECK bool http_number(const struct exchange *exchange, const char *name, uint64_t *value,
                            struct error *err);

/* Refuses a parameter not among those named, which end with NULL: a misspelt dry_run must not write. */
MUST_CHECK bool http_only(const struct exchange *exchange, const char *const *names, struct error *err);

struct MHD_Response *http_text(struct text body, const char *type);

/* Takes `response`. */
enum MHD_Result http_send(struct exchange *exchange, unsigned status, struct MHD_Response *response);
enum MHD_Result http_send_json(struct exchange *exchange, unsigned status, const char *json);
enum MHD_Result http_refuse(struct exchange *exchange, unsigned status, const char *format, ...) PRINTF(3, 4);

/* `status` is for an ERROR_FAILED; the other kinds have their own. */
enum MHD_Result http_fail(struct exchange *exchange, unsigned status, const struct error *err);

/* The calls on one run or batch. */
#include "common/base/spool.h"
#include "common/report/export.h"
#include "producer/service/pool.h"
#include "producer/service/views.h"

#include <fcntl.h>

static char *load(const struct exchange *exchange, struct error *err)
{
    LOAN loan = pool_borrow(exchange->service->pool, err);
    return loan.db ? exchange->route->report(loan.db, exchange->number, &(bool){ false }, err) : NULL;
}

enum MHD_Result show_report(struct exchange *exchange)
{
    struct error err;
    CLEANUP(freep) char *json = load(exchange, &err);
    return json ? http_send_json(exchange, MHD_HTTP_OK, json) : http_fail(exchange, MHD_HTTP_NOT_FOUND, &err);
}

/* On a connection of its own, since an approval under --direct takes as long as its removals. */
enum MHD_Result act(struct exchange *exchange)
{
    const struct config *config = exchange->config;
    struct error err;
    CLEANUP(freep) char *before = load(exchange, &err);
    if (!before)
        return http_fail(exchange, MHD_HTTP_NOT_FOUND, &err);
    CLEANUP(db_freep)
    struct db *db =
        db_new(config->database, config->broker.heartbeat_ms, (struct waiter){ .tick = stop_tick });
    return exchange->route->action(config, db, exchange->number, &err)
               ? show_report(exchange)
               : http_fail(exchange, MHD_HTTP_CONFLICT, &err);
}

struct spooled_export {
    struct spool spool;
    struct error err;
};

static ssize_t add_to_spool(void *context, const char *bytes, size_t length)
{
    struct spooled_export *export = context;
    return spool_append(&export->spool, (struct text){ bytes, length }, &export->err) ? (ssize_t)length : 0;
}

/* Through a file, so that neither memory nor a connection to the database depends on a slow reader. */
enum MHD_Result show_rejects(struct exchange *exchange)
{
    struct spooled_export export = { .err = { ERROR_TRANSIENT, "there is no memory for the download" } };
    FILE *out = fopencookie(&export, "w", (cookie_io_functions_t){ .write = add_to_spool });
    LOAN loan = out ? pool_borrow(exchange->service->pool, &export.err) : (struct loan){ 0 };
    bool is_found = loan.db && export_rejects(loan.db, exchange->number, false, out, &export.err);
    bool is_whole = is_found && fflush(out) == 0 && !ferror(out);
    if (out)
        fclose(out);
    struct MHD_Response *response =
        is_whole
            ? MHD_create_response_from_fd64(export.spool.size, fcntl(export.spool.fd, F_DUPFD_CLOEXEC, 0))
            : NULL;
    spool_free(&export.spool);
    if (!response)
        return http_fail(exchange, is_found ? MHD_HTTP_INSUFFICIENT_STORAGE : MHD_HTTP_NOT_FOUND,
                         &export.err);
    CLEANUP(freep)
    char *disposition =
        string_format("attachment; filename=\"rejects-%lld.csv\"", (long long)exchange->number);
    MHD_add_response_header(response, "Content-Type", "text/csv; charset=utf-8");
    MHD_add_response_header(response, "Content-Disposition", disposition);
    return http_send(exchange, MHD_HTTP_OK, response);
}

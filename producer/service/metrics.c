/* /metrics, in Prometheus's text format. */
#include "producer/service/depths.h"
#include "producer/service/pool.h"
#include "producer/service/scheduler.h"
#include "producer/service/views.h"

static const char metrics_sql[] = {
#include "producer/service/metrics.sql.inc"
};

static void add_heading(struct buffer *out, const char *name, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                  strstr(name, "_total") ? "counter" : "gauge");
}

static void add_label(struct buffer *out, char before, const char *name, const char *value)
{
    buffer_printf(out, "%c%s=\"", before, name);
    for (; *value; value++)
        buffer_printf(out, *value == '\n' ? "\\n" : *value == '"' || *value == '\\' ? "\\%c" : "%c", *value);
    buffer_add_byte(out, '"');
}

static void add_ledger(struct buffer *out, const PGresult *samples)
{
    static const char *const families[][2] = {
        { "feedd_rows_total", "Rows, by what became of them." },
        { "feedd_runs_total", "Runs that have ended." },
        { "feedd_run_seconds_total", "The time that they took." },
        { "feedd_runs_open", "Runs that have not ended." },
        { "feedd_runs_held", "Runs whose removals wait for approval." },
        { "feedd_last_run_seconds", "The time that the last ended run took." },
        { "feedd_last_success_timestamp_seconds", "When the last completed run ended." },
    };
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        add_heading(out, families[family][0], families[family][1]);
        for (int i = 0; i < PQntuples(samples); i++) {
            if (strcmp(db_string(samples, i, "name"), families[family][0]) != 0)
                continue;
            buffer_printf(out, "%s", families[family][0]);
            add_label(out, '{', "resource", db_string(samples, i, "resource"));
            if (db_string(samples, i, "label"))
                add_label(out, ',', db_string(samples, i, "label"), db_string(samples, i, "value"));
            buffer_printf(out, "} %s\n", db_string(samples, i, "amount"));
        }
    }
}

static void add_queues(struct buffer *out, const struct resources *resources, const struct depth *depths)
{
    static const char *const families[][2] = {
        { "feedd_queue_messages", "Messages that wait in the resource's queue." },
        { "feedd_error_queue_messages", "Dead letters in its error queue." },
        { "feedd_queue_consumers", "Consumers of its queue." },
    };
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        add_heading(out, families[family][0], families[family][1]);
        for (size_t i = 0; depths && i < resources->count; i += resources_count_instances(resources, i)) {
            const uint64_t amounts[] = { depths[i].queue.messages, depths[i].errors.messages,
                                         depths[i].queue.consumers };
            buffer_printf(out, "%s", families[family][0]);
            add_label(out, '{', "resource", resources->items[i].name);
            buffer_printf(out, "} %llu\n", (unsigned long long)amounts[family]);
        }
    }
    add_heading(out, "feedd_broker_up", "Whether the broker answers.");
    buffer_printf(out, "feedd_broker_up %d\n", depths != NULL);
}

enum MHD_Result show_metrics(struct exchange *exchange)
{
    CLEANUP(freep) struct depth *depths = depths_get(exchange->service->depths, exchange->config);
    struct error err;
    LOAN loan = pool_borrow(exchange->service->pool, &err);
    DB_RESULT samples = loan.db ? db_script(loan.db, &err, "SET LOCAL jit = off; %s", metrics_sql) : NULL;
    if (!samples)
        return http_fail(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, &err);
    CLEANUP(buffer_free) struct buffer out = { 0 };
    add_ledger(&out, samples);
    add_queues(&out, &exchange->config->resources, depths);
    add_heading(&out, "feedd_waiting_requests", "Requests that wait for their turn in this service.");
    buffer_printf(&out, "feedd_waiting_requests %zu\n", scheduler_waiting(exchange->service->scheduler));
    return http_send(exchange, MHD_HTTP_OK,
                     http_text(buffer_text(&out), "text/plain; version=0.0.4; charset=utf-8"));
}

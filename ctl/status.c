/* feeddctl status, rejects and resources. */
#include "common/base/log.h"
#include "common/config/inspector.h"
#include "common/ledger/queues.h"
#include "common/ledger/run.h"
#include "common/report/export.h"
#include "common/report/progress.h"
#include "ctl/command.h"

#include <unistd.h>

enum { RECENT_RUNS = 20, WATCH_EVERY_MS = 500 };

static void print_run(const struct summary *summary, bool as_json)
{
    if (!as_json) {
        summary_print(summary, true);
        return;
    }
    struct json *json = json_new();
    json_open_object(json, NULL);
    summary_to_json(summary, json);
    json_close_object(json);
    json_print(json);
}

static bool show_run(const struct request *request, struct error *err)
{
    CLEANUP(summary_free) struct summary summary = { 0 };
    for (;;) {
        if (!runs_expire(request->db, err) || !summary_load(request->db, request->run, &summary, err))
            return false;
        if (!request->watch || summary.finished_at)
            break;
        CLEANUP(freep) char *bar = progress_bar(&summary, 0);
        log_progress(bar);
        if (!wait_ms(WATCH_EVERY_MS, (struct waiter){ .tick = stop_tick }, err))
            break;
    }
    log_progress("");
    db_set_waiter(request->db, (struct waiter){ 0 });
    if (!summary_load_groups(request->db, &summary, err))
        return false;
    print_run(&summary, request->json);
    return true;
}

static bool show_recent_runs(const struct request *request, struct error *err)
{
    DB_RESULT ids = runs_expire(request->db, err) ? runs_recent(request->db, RECENT_RUNS, err) : NULL;
    for (int i = 0; i < PQntuples(ids); i++) {
        CLEANUP(summary_free) struct summary summary = { 0 };
        if (!summary_load(request->db, db_int(ids, i, "id"), &summary, err))
            return false;
        if (!request->json)
            printf("%s ", summary.started_at);
        print_run(&summary, request->json);
    }
    if (ids && !PQntuples(ids) && !request->json)
        puts("No runs yet.");
    return ids != NULL;
}

static bool show_queue(struct inspector *inspector, const char *name, bool as_json, struct error *err)
{
    struct queue_state queue, errors;
    if (!inspector_pair(inspector, name, &queue, &errors, err))
        return false;
    if (!as_json) {
        printf("%-40s %9llu %9llu %12llu\n", name, (unsigned long long)queue.messages,
               (unsigned long long)queue.consumers, (unsigned long long)errors.messages);
        return true;
    }
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_string(json, "queue", name);
    json_integer(json, "messages", (int64_t)queue.messages);
    json_integer(json, "consumers", (int64_t)queue.consumers);
    json_integer(json, "dead_letters", (int64_t)errors.messages);
    json_close_object(json);
    json_print(json);
    return true;
}

/* The runs are worth showing even while the broker is away. */
static void show_queues(const struct request *request)
{
    const struct config *config = request->config;
    CLEANUP(strings_free) struct strings queues = { 0 };
    struct error err;
    if (!config->broker.url_count)
        return;
    for (size_t i = 0; i < config->resources.count; i++)
        strings_intern(&queues, config->resources.items[i].queue);
    /* A resource that was renamed or dropped may have left a run in its queue. */
    if (!queues_open(request->db, &queues, &err))
        log_warning("only the resources' queues are listed: %s", err.message);
    if (!queues.count)
        return;
    CLEANUP(inspector_closep) struct inspector *inspector = config_inspector(config, &err);
    bool shown = inspector != NULL;
    if (shown && !request->json)
        printf("\n%-40s %9s %9s %12s\n", "QUEUE", "MESSAGES", "CONSUMERS", "DEAD LETTERS");
    for (size_t i = 0; shown && i < queues.count; i++)
        shown = show_queue(inspector, queues.items[i], request->json, &err);
    if (!shown)
        log_warning("no queue depths: %s", err.message);
}

bool show_status(const struct request *request, struct error *err)
{
    if (request->run)
        return show_run(request, err);
    do {
        if (request->watch && isatty(STDOUT_FILENO))
            printf("\033[H\033[J");
        if (!show_recent_runs(request, err))
            return err->kind == ERROR_STOPPED;
        show_queues(request);
    } while (request->watch && fflush(stdout) == 0 &&
             wait_ms(4L * WATCH_EVERY_MS, (struct waiter){ .tick = stop_tick }, err));
    return true;
}

static void print_resource_json(const struct resource *resource, size_t count)
{
    CLEANUP(freep) char *source = resource->instance ? NULL : feed_source_name(&resource->feed);
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_string(json, "resource", resource->name);
    json_string(json, "table", resource->table);
    json_string(json, "writer", resource->writer ?: "postgres");
    json_string(json, "queue", resource->queue);
    json_string(json, "source", source);
    if (resource->instance) {
        json_open_array(json, "instances");
        for (size_t i = 0; i < count; i++) {
            CLEANUP(freep) char *own_source = feed_source_name(&resource[i].feed);
            json_open_object(json, NULL);
            json_string(json, "name", resource[i].instance);
            json_string(json, "table", resource[i].table);
            json_string(json, "source", own_source);
            json_close_object(json);
        }
        json_close_array(json);
    }
    json_close_object(json);
    json_print(json);
}

static void print_resource(const struct resource *resource, size_t count)
{
    CLEANUP(freep)
    char *source = resource->instance ? string_format("%zu instance%s", count, count == 1 ? "" : "s")
                                      : feed_source_name(&resource->feed);
    const char *table = resource->table ?: resource->writer;
    for (size_t i = 1; i < count; i++)
        if (strcmp(resource[i].table ?: resource[i].writer, table) != 0)
            table = "(several)";
    printf("%-24s %-24s %-31s %s\n", resource->name, table, resource->queue, source ? source : "");
}

bool show_resources(const struct request *request, struct error *err)
{
    (void)err;
    const struct resources *resources = &request->config->resources;
    if (!request->json)
        printf("%-24s %-24s %-31s %s\n", "RESOURCE", "TABLE", "QUEUE", "SOURCE");
    for (size_t i = 0, count; i < resources->count; i += count) {
        count = resources_count_instances(resources, i);
        (request->json ? print_resource_json : print_resource)(&resources->items[i], count);
    }
    return true;
}

bool show_rejects(const struct request *request, struct error *err)
{
    return export_rejects(request->db, request->run, request->json, stdout, err);
}

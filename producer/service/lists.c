/* The paged lists of resources and runs. */
#include "common/report/report.h"
#include "producer/service/depths.h"
#include "producer/service/pool.h"
#include "producer/service/views.h"

enum { USUAL_PAGE = 100, LARGEST_PAGE = 1000 };

static bool read_page(const struct exchange *exchange, uint64_t *limit, uint64_t *after, struct error *err)
{
    *limit = USUAL_PAGE;
    return http_number(exchange, "limit", limit, err) && http_number(exchange, "after", after, err) &&
           ((*limit && *limit <= LARGEST_PAGE) ||
            fail(err, ERROR_CONFIG, "limit must be from 1 to %d", LARGEST_PAGE));
}

static enum MHD_Result send_page(struct exchange *exchange, struct json *json, bool is_whole, int64_t next,
                                 const struct error *err)
{
    if (next)
        json_integer(json, "next", next);
    else
        json_string(json, "next", NULL);
    json_close_object(json);
    CLEANUP(freep) char *body = json_finish(json);
    return is_whole ? http_send_json(exchange, MHD_HTTP_OK, body)
                    : http_fail(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, err);
}

static PGresult *find_runs(struct db *db, const char *resource, const char *instance, uint64_t before,
                           uint64_t limit, struct error *err)
{
    return db_query(
        db, err,
        "SELECT id FROM feedd.run WHERE kind <> 'dry_run' AND ($1::text IS NULL OR resource = $1) "
        "AND ($2::text IS NULL OR instance = $2) AND id < $3 ORDER BY id DESC LIMIT $4",
        DB_TEXT(resource), DB_TEXT(instance), DB_INT(before ?: INT64_MAX), DB_INT(limit));
}

static bool add_run(struct db *db, struct json *json, const char *name, int64_t run, struct error *err)
{
    CLEANUP(freep) char *report = run ? report_run(db, run, &(bool){ false }, err) : string_copy("null");
    if (report)
        json_raw(json, name, report);
    return report != NULL;
}

enum MHD_Result list_runs(struct exchange *exchange)
{
    struct error err;
    uint64_t limit = 0, after = 0;
    LOAN loan = read_page(exchange, &limit, &after, &err) ? pool_borrow(exchange->service->pool, &err)
                                                          : (struct loan){ 0 };
    DB_RESULT runs = loan.db ? find_runs(loan.db, http_parameter(exchange, "resource"),
                                         http_parameter(exchange, "instance"), after, limit + 1, &err)
                             : NULL;
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_open_array(json, "runs");
    bool is_whole = runs != NULL;
    for (int i = 0; i < PQntuples(runs) && i < (int)limit && is_whole; i++)
        is_whole = add_run(loan.db, json, NULL, db_int(runs, i, "id"), &err);
    json_close_array(json);
    return send_page(exchange, json, is_whole,
                     PQntuples(runs) > (int)limit ? db_int(runs, (int)limit - 1, "id") : 0, &err);
}

static void add_queue(struct json *json, const struct resource *resource, const struct depth *depth)
{
    if (!depth) {
        json_string(json, "queue", NULL);
        return;
    }
    json_open_object(json, "queue");
    json_string(json, "name", resource->queue);
    json_integer(json, "messages", (int64_t)depth->queue.messages);
    json_integer(json, "consumers", (int64_t)depth->queue.consumers);
    json_integer(json, "dead_letters", (int64_t)depth->errors.messages);
    json_close_object(json);
}

static bool add_resource(struct db *db, struct json *json, const struct resource *resource, size_t instances,
                         const struct depth *depth, struct error *err)
{
    json_open_object(json, NULL);
    json_string(json, "resource", resource->name);
    json_string(json, "table", resource->table);
    json_string(json, "writer", resource->writer ?: "postgres");
    json_strings(json, "groups", &resource->groups);
    json_open_array(json, "instances");
    for (size_t i = 0; i < instances && resource->instance; i++)
        json_string(json, NULL, resource[i].instance);
    json_close_array(json);
    json_bool(json, "has_source", resource->feed.source || resource->feed.command.count);
    add_queue(json, resource, depth);
    DB_RESULT last = find_runs(db, resource->name, NULL, 0, 1, err);
    bool is_whole = last && add_run(db, json, "last_run", PQntuples(last) ? db_int(last, 0, "id") : 0, err);
    json_close_object(json);
    return is_whole;
}

enum MHD_Result list_resources(struct exchange *exchange)
{
    const struct resources *resources = &exchange->config->resources;
    CLEANUP(freep) struct depth *depths = depths_get(exchange->service->depths, exchange->config);
    struct error err;
    uint64_t limit = 0, after = 0, number = 0;
    LOAN loan = read_page(exchange, &limit, &after, &err) ? pool_borrow(exchange->service->pool, &err)
                                                          : (struct loan){ 0 };
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_bool(json, "direct", exchange->service->options->direct);
    json_integer(json, "max_upload", exchange->config->service.max_upload);
    json_open_array(json, "resources");
    bool is_whole = loan.db != NULL;
    for (size_t i = 0, instances; i < resources->count && is_whole; i += instances, number++) {
        instances = resources_count_instances(resources, i);
        if (number >= after && number - after < limit)
            is_whole = add_resource(loan.db, json, &resources->items[i], instances,
                                    depths ? &depths[i] : NULL, &err);
    }
    json_close_array(json);
    return send_page(exchange, json, is_whole, number > after + limit ? (int64_t)(after + limit) : 0, &err);
}

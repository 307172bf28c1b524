/* feeddctl check: every finding, not just the first. It writes nothing. */
#include "common/write/removal/check.h"
#include "common/base/log.h"
#include "common/config/inspector.h"
#include "common/ledger/schema.h"
#include "common/map/order.h"
#include "common/map/plugin_table.h"
#include "common/map/resolve.h"
#include "common/write/plugin/loader.h"
#include "common/write/postgres/history_table.h"
#include "ctl/command.h"

struct findings {
    size_t problems;
    bool any_of_config;
};

static bool note(struct findings *findings, const char *subject, bool well, const char *detail,
                 const struct error *err)
{
    if (well)
        printf("ok  %s: %s\n", subject, detail);
    fflush(stdout);
    if (!well) {
        log_error("%s: %s", subject, err->message);
        findings->problems++;
        findings->any_of_config |= err->kind == ERROR_CONFIG;
    }
    return well;
}

static bool check_database(struct db *db, struct findings *findings)
{
    struct error err;
    DB_RESULT server =
        db_script(db, &err,
                  "SELECT format('PostgreSQL %%s, database %%s, role %%s', "
                  "split_part(current_setting('server_version'), ' ', 1), current_database(), current_user)");
    if (!note(findings, "database", server != NULL, server ? db_string(server, 0, "format") : NULL, &err))
        return false;
    int64_t version = 0;
    bool usable = schema_check(db, &version, &err);
    note(findings, "schema feedd", usable,
         version == SCHEMA_VERSION ? "up to date" : "will be created or upgraded on first use", &err);
    return true;
}

static void check_broker(const struct config *config, struct findings *findings)
{
    struct error err;
    if (!config->broker.url_count) {
        note(findings, "broker", true, "none is set, so only --direct works", NULL);
        return;
    }
    CLEANUP(inspector_closep) struct inspector *inspector = config_inspector(config, &err);
    note(findings, "broker", inspector != NULL, inspector ? inspector_server(inspector) : NULL, &err);
}

enum { MOST_SHOWN = 3 };

/* Instances tend to share a fault, so only the first few are spelt out. */
static void log_fault(const struct resource *resource, size_t *faults, bool is_error, const char *message)
{
    if (++*faults > MOST_SHOWN)
        return;
    CLEANUP(freep)
    char *line = resource->instance
                     ? string_format("%s, instance %s: %s", resource->name, resource->instance, message)
                     : string_format("%s: %s", resource->name, message);
    if (is_error)
        log_error("%s", line);
    else
        log_warning("%s", line);
}

static void check_tables(struct db *db, const struct config *config, const struct resource *first,
                         size_t count, struct history_plan *histories, struct findings *findings)
{
    struct error err;
    CLEANUP(table_freep) struct table *table = NULL;
    size_t faults = 0;
    for (const struct resource *resource = first; resource < first + count; resource++) {
        if (!table || !resource->table || !resource[-1].table ||
            strcmp(resource->table, resource[-1].table) != 0) {
            table_freep(&table);
            table = table_of_resource(db, resource, &err);
        }
        CLEANUP(mapping_freep)
        struct mapping *mapping = table ? resolve_check(db, resource, table, &err) : NULL;
        CLEANUP(plugins_free) struct plugins plugins = { .config = config };
        if (mapping && plugins_try(&plugins, resource, &err) && removals_check(db, mapping, &err) &&
            removals_check_cascades(db, mapping, &err) && history_check(db, mapping, histories, &err))
            continue;
        log_fault(resource, &faults, true, err.message);
        findings->any_of_config |= err.kind == ERROR_CONFIG;
    }
    findings->problems += faults;
    if (faults > MOST_SHOWN)
        log_error("%s: %zu more instances have problems", first->name, faults - MOST_SHOWN);
    if (faults || !table)
        return;
    CLEANUP(freep)
    char *detail =
        count > 1 ? string_format("table, key and privileges of %zu instances", count)
                  : string_format(first->writer ? "%s and its options" : "table %s, its key and privileges",
                                  table->sql);
    note(findings, first->name, true, detail, NULL);
}

/* Only warnings: a feed may be due only tonight, or only on the producer's machine. */
static void check_sources(const struct resource *first, size_t count)
{
    struct error err;
    size_t faults = 0;
    for (const struct resource *resource = first; resource < first + count; resource++) {
        if (resource->unusable)
            log_fault(resource, &faults, false, resource->unusable);
        else if (resource->feed.source && !feed_source_check(&resource->feed, &err))
            log_fault(resource, &faults, false, err.message);
    }
    if (faults > MOST_SHOWN)
        log_warning("%s: the sources of %zu more instances cannot be read", first->name, faults - MOST_SHOWN);
}

/* Only a warning: the other feed may never bring a new row. */
static void check_scope(const struct order *order, const struct node *node, size_t *faults)
{
    const struct node *other = order->nodes;
    while (other < order->nodes + order->count &&
           !(nodes_share_table(node, other) && footprint_may_insert_into(other->resource, node->resource)))
        other++;
    if (other == order->nodes + order->count)
        return;
    PIECE name = resource_label(other->resource);
    PIECE message = string_format("%s may insert into table %s too, and removals are held once it has; set "
                                  "scope to say which rows are this "
                                  "feed's, or scope = \"true\" if all are",
                                  name, node->table->sql);
    log_fault(node->resource, faults, false, message);
}

static void check_order(struct db *db, const struct config *config, struct findings *findings)
{
    CLEANUP(selection_free) struct selection all = { 0 };
    CLEANUP(order_free) struct order order = { 0 };
    struct error err;
    if (config->resources.count < 2 || !config_select(config, &(struct strings){ 0 }, NULL, &all, &err) ||
        !note(findings, "order", order_build(&order, db, &all, &err), "no cycle", &err))
        return;
    size_t faults = 0;
    for (size_t i = 0; i < order.count; i++)
        check_scope(&order, &order.nodes[i], &faults);
}

bool check_setup(const struct request *request, struct error *err)
{
    struct findings findings = { 0 };
    note(&findings, "configuration", true, "valid", NULL);
    bool connected = check_database(request->db, &findings);
    check_broker(request->config, &findings);
    const struct resources *resources = &request->config->resources;
    CLEANUP(history_plan_free) struct history_plan histories = { 0 };
    for (size_t i = 0, count; connected && i < resources->count; i += count) {
        count = resources_count_instances(resources, i);
        check_tables(request->db, request->config, &resources->items[i], count, &histories, &findings);
        check_sources(&resources->items[i], count);
    }
    if (connected)
        check_order(request->db, request->config, &findings);
    return !findings.problems ||
           fail(err, findings.any_of_config ? ERROR_CONFIG : ERROR_FAILED, "%zu %s found", findings.problems,
                findings.problems == 1 ? "problem" : "problems");
}

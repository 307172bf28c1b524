/* feeddctl check: every finding, not just the first. It writes nothing. */
#include "common/base/log.h"
#include "common/ledger/schema.h"
#include "common/mapping/resolve.h"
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
    CLEANUP(inspector_closep)
    struct inspector *inspector =
        config_require_broker(config, &err) ? inspector_open(&config->broker, &err) : NULL;
    note(findings, "broker", inspector != NULL, inspector ? inspector_server(inspector) : NULL, &err);
}

static void check_resource(struct db *db, const struct resource *resource, struct findings *findings)
{
    struct error err;
    CLEANUP(table_freep) struct table *table = table_describe(db, resource->table, &err);
    CLEANUP(freep) char *detail = string_format("table %s, its key and privileges", table ? table->sql : "");
    note(findings, resource->name, table && resolve_check(db, resource, table, &err), detail, &err);
    /* A feed may be due only tonight, or only on the producer's machine. */
    if (resource->unusable)
        log_warning("%s: %s", resource->name, resource->unusable);
    else if (resource->feed.source && !feed_source_check(&resource->feed, &err))
        log_warning("%s: %s", resource->name, err.message);
}

bool check_setup(const struct request *request, struct error *err)
{
    struct findings findings = { 0 };
    note(&findings, "configuration", true, "valid", NULL);
    bool connected = check_database(request->db, &findings);
    check_broker(request->config, &findings);
    for (size_t i = 0; connected && i < request->config->resources.count; i++)
        check_resource(request->db, &request->config->resources.items[i], &findings);
    return !findings.problems ||
           fail(err, findings.any_of_config ? ERROR_CONFIG : ERROR_FAILED, "%zu %s found", findings.problems,
                findings.problems == 1 ? "problem" : "problems");
}

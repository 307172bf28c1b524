/*
 * Every setting, with its kind, default and range. One row here drives reading, the default, the range check,
 * "did you mean", storing with a run, copying and freeing. The steps of `each` have their table in each.c.
 *
 * To add a setting:
 * 1. Add a member to the struct in config.h: `struct config`, `struct resource` or, for a column, `struct
 *    column_settings`. Its zero value must mean "not set". setting.h lists the C type of each kind.
 * 2. Add a row to that struct's table below. Give it SETTING_STORED if it affects how rows are converted or
 *    written: consumers see only the settings that are stored with the run. Every column setting needs that
 *    flag, because columns are copied by printing and parsing them.
 * 3. If it depends on other settings, check that in complete_resource (resource.c) or complete_column
 *    (columns.c).
 * 4. Use it. The settings of a column take effect in common/map: those that change a field's text in
 *    refine.c.
 * 5. Describe it in docs/configuration.md; tests/unit/test_config.c fails until then.
 *
 * `fallback` is applied only in the tables of the configuration and of a resource. Runs in the ledger keep
 * the names of stored settings, so such a name must stay readable.
 */
#include "common/config/settings.h"

#include "common/config/instances.h"

enum { DAY = 86400 };

#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

#define AT(member) offsetof(struct config, member)
const struct setting config_settings[] = {
    { "database", &kind_string, AT(database), .environment = "FEEDD_DATABASE_URL" },
    { "broker", &kind_strings, AT(broker_urls), SETTING_DEFERRED, .environment = "FEEDD_BROKER_URL" },
    { "broker_ca_file", &kind_string, AT(broker.ca_file), .flags = SETTING_PATH },
    { "broker_cert_file", &kind_string, AT(broker.cert_file), .flags = SETTING_PATH },
    { "broker_key_file", &kind_string, AT(broker.key_file), .flags = SETTING_PATH },
    { "queue_type", &kind_string, AT(broker.queue_type), .fallback = "\"quorum\"",
      CHOICES("quorum", "classic") },
    { "heartbeat", &kind_duration, AT(broker.heartbeat_ms), .fallback = "\"10s\"", .min = 1, .max = 600 },
    { "give_up_after", &kind_duration, AT(give_up_ms), .fallback = "\"5m\"", .min = 1, .max = 30L * DAY },
    { "max_attempts", &kind_count, AT(max_attempts), .fallback = "5", .min = 1, .max = 1000 },
    { "retention", &kind_duration, AT(retention_ms), .fallback = "\"30d\"", .min = 1, .max = 36500L * DAY },
    { "listen", &kind_string, AT(service.listen), .fallback = "\"127.0.0.1:9900\"" },
    { "api_token_file", &kind_string, AT(service.token_file), .flags = SETTING_PATH },
    { "state_dir", &kind_string, AT(service.state_folder), .flags = SETTING_PATH },
    { "parallel", &kind_count, AT(service.parallel), .fallback = "5", .min = 1, .max = 64 },
    { "max_upload", &kind_size, AT(service.max_upload), .fallback = "\"10GB\"", .min = 1, .max = 100L << 30 },
    { "log_format", &kind_string, AT(log_format), .fallback = "\"text\"", CHOICES("text", "json") },
    { "plugin_dir", &kind_string, AT(plugin_folder), .flags = SETTING_PATH },
    { "resources", &kind_resources, .offset = AT(resources) },
    { 0 },
};
#undef AT

#define AT(member) offsetof(struct missing_settings, member)
static const struct setting missing_settings[] = {
    { "action", &kind_choice, AT(action), SETTING_STORED, CHOICES("keep", "delete") },
    { "column", &kind_string, AT(column), .flags = SETTING_STORED },
    { "value", &kind_string, AT(value), .flags = SETTING_STORED },
    { "restore", &kind_string, AT(restore), .flags = SETTING_STORED },
    { 0 },
};
#undef AT

#define AT(member) offsetof(struct history_settings, member)
static const struct setting history_settings[] = {
    { "table", &kind_string, AT(table), .flags = SETTING_STORED },
    { "columns", &kind_strings, AT(columns), .flags = SETTING_STORED },
    { 0 },
};
#undef AT

#define AT(member) offsetof(struct lookup_settings, member)
static const struct setting lookup_settings[] = {
    { "table", &kind_string, AT(table), .flags = SETTING_STORED },
    { "by", &kind_string, AT(by), .flags = SETTING_STORED },
    { "take", &kind_string, AT(take), .flags = SETTING_STORED },
    { "match", &kind_pairs, AT(match), .flags = SETTING_STORED },
    { "create", &kind_bool, AT(create), .flags = SETTING_STORED },
    { 0 },
};
#undef AT

#define AT(member) offsetof(struct resource, member)
const struct setting resource_settings[] = {
    { "source", &kind_string, AT(feed.source), .flags = SETTING_PATH | SETTING_DEFERRED },
    { "command", &kind_strings, AT(feed.command), .flags = SETTING_DEFERRED | SETTING_REPEATS },
    { "headers", &kind_strings, AT(feed.headers), .flags = SETTING_DEFERRED },
    { "pick", &kind_string, AT(feed.pick), CHOICES("newest") },
    { "max_age", &kind_duration, AT(feed.max_age_ms), .min = 1, .max = 36500L * DAY },
    { "member", &kind_string, .offset = AT(feed.member) },
    { "format", &kind_string, AT(feed.format), CHOICES("csv", "json", "jsonl", "xml", "xlsx") },
    { "records", &kind_string, .offset = AT(feed.records) },
    { "sheet", &kind_string, .offset = AT(feed.sheet) },
    { "encoding", &kind_string, .offset = AT(feed.encoding) },
    { "delimiter", &kind_string, .offset = AT(feed.delimiter) },
    { "quote", &kind_string, .offset = AT(feed.quote) },
    { "escape", &kind_string, .offset = AT(feed.escape) },
    { "header", &kind_heading, AT(feed.header), .flags = SETTING_REPEATS },
    { "skip_lines", &kind_count, AT(feed.skip_lines), .max = 1000000 },
    { "totals", &kind_choice, AT(feed.totals), CHOICES("reject", "skip", "import") },
    { "ragged", &kind_string, AT(feed.ragged), CHOICES("reject", "allow") },
    { "table", &kind_string, AT(table), .flags = SETTING_STORED },
    { "key", &kind_strings, AT(key), .flags = SETTING_STORED },
    { "mode", &kind_choice, AT(mode), SETTING_STORED, CHOICES("upsert", "insert", "update") },
    { "decimal", &kind_string, AT(spelling.decimal), .flags = SETTING_STORED },
    { "date_format", &kind_string, AT(spelling.date_format), .flags = SETTING_STORED },
    { "timezone", &kind_string, AT(spelling.timezone), .flags = SETTING_STORED },
    { "empty", &kind_choice, AT(empty), SETTING_STORED, CHOICES("null", "keep") },
    { "where", &kind_conditions, .offset = AT(where) },
    { "fill_down", &kind_strings, .offset = AT(fill_down) },
    { "each", &kind_each, .offset = AT(each) },
    { "columns", &kind_columns, AT(columns), .flags = SETTING_STORED },
    { "instances", .kind = &kind_instances },
    { "missing", &kind_group, AT(missing), SETTING_STORED, .members = missing_settings },
    { "max_missing", &kind_amount, AT(missing.most), SETTING_STORED, .fallback = "\"10%\"" },
    { "scope", &kind_string, AT(missing.scope), .flags = SETTING_STORED },
    { "history", &kind_group, AT(history), SETTING_STORED, .members = history_settings },
    { "writer", &kind_string, AT(writer), .flags = SETTING_STORED },
    { "options", &kind_pairs, .offset = AT(options) },
    { "notify_url", &kind_string, .offset = AT(notify_url) },
    { "allow_urls", &kind_strings, .offset = AT(allowed_urls) },
    { "accept_json", &kind_bool, .offset = AT(accepts_json) },
    { "queue", &kind_string, .offset = AT(queue) },
    { "chunk_size", &kind_count, AT(chunk_size), .fallback = "10000", .min = 1, .max = 100000000 },
    { "max_rejects", &kind_amount, .offset = AT(max_rejects) },
    { "timeout", &kind_duration, AT(timeout_ms), .fallback = "\"6h\"", .min = 1, .max = 365L * DAY },
    { "groups", &kind_strings, .offset = AT(groups) },
    { "after", &kind_strings, .offset = AT(after) },
    { 0 },
};
#undef AT

#define AT(member) offsetof(struct column_settings, member)
const struct setting column_settings[] = {
    { "from", &kind_string, AT(from), .flags = SETTING_STORED }, /* first: `name = "field"` is short for it */
    { "column", &kind_string, AT(column), .flags = SETTING_STORED },
    { "value", &kind_string, AT(value), .flags = SETTING_STORED },
    { "default", &kind_string, AT(fallback), .flags = SETTING_STORED },
    { "split", &kind_string, AT(split), .flags = SETTING_STORED },
    { "extract", &kind_string, AT(extract), .flags = SETTING_STORED },
    { "map", &kind_pairs, AT(map), .flags = SETTING_STORED },
    { "optional", &kind_bool, AT(optional), .flags = SETTING_STORED },
    { "owns", &kind_choice, AT(owns), SETTING_STORED, CHOICES("", "true", "false") },
    { "type", &kind_string, AT(type), SETTING_STORED,
      CHOICES("text", "boolean", "integer", "numeric", "date", "timestamp", "json") },
    { "currency", &kind_string, AT(currency), .flags = SETTING_STORED },
    { "borrowed_decimal", &kind_string, AT(borrowed_decimal), SETTING_STORED, CHOICES(".", ",") },
    { "lookup", &kind_group, AT(lookup), SETTING_STORED, .members = lookup_settings },
    { "decimal", &kind_string, AT(spelling.decimal), .flags = SETTING_STORED },
    { "date_format", &kind_string, AT(spelling.date_format), .flags = SETTING_STORED },
    { "timezone", &kind_string, AT(spelling.timezone), .flags = SETTING_STORED },
    { 0 },
};
#undef AT

#define AT(member) offsetof(struct condition, member)
const struct setting condition_settings[] = {
    { "from", &kind_string, .offset = AT(from) },
    { "values", &kind_strings, .offset = AT(values) },
    { "not_values", &kind_strings, .offset = AT(not_values) },
    { "present", &kind_choice, AT(present), CHOICES("", "true", "false") },
    { 0 },
};
#undef AT

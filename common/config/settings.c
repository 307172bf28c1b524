/* Every setting, and the two kinds that nest: a configuration's resources and a resource's columns. */
#include "common/config/config.h"
#include "common/config/instances.h"
#include "common/source/url.h"
#include "common/value/value.h"

enum { DAY = 86400, LONGEST_QUEUE_NAME = 255 - (sizeof ERROR_QUEUE_SUFFIX - 1) };

static const struct setting_kind kind_columns, kind_conditions, kind_resources;

#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

#define AT(member) offsetof(struct config, member)
const struct setting config_settings[] = {
    { "database", &kind_string, AT(database), .environment = "FEEDD_DATABASE_URL" },
    { "broker", &kind_strings, AT(broker_urls), SETTING_DEFERRED, .environment = "FEEDD_BROKER_URL" },
    { "broker_ca_file", &kind_string, AT(broker.ca_file), .flags = SETTING_PATH },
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

#define SPELLING_SETTINGS                                                                   \
    { "decimal", &kind_string, AT(spelling.decimal), .flags = SETTING_STORED },             \
        { "date_format", &kind_string, AT(spelling.date_format), .flags = SETTING_STORED }, \
    {                                                                                       \
        "timezone", &kind_string, AT(spelling.timezone), .flags = SETTING_STORED            \
    }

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
    { "header", &kind_heading, .offset = AT(feed.header) },
    { "skip_lines", &kind_count, AT(feed.skip_lines), .max = 1000000 },
    { "totals", &kind_choice, AT(feed.totals), CHOICES("reject", "skip", "import") },
    { "ragged", &kind_string, AT(feed.ragged), CHOICES("reject", "allow") },
    { "table", &kind_string, AT(table), .flags = SETTING_STORED },
    { "key", &kind_strings, AT(key), .flags = SETTING_STORED },
    { "mode", &kind_choice, AT(mode), SETTING_STORED, CHOICES("upsert", "insert", "update") },
    SPELLING_SETTINGS,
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
    { "type", &kind_string, AT(type), SETTING_STORED,
      CHOICES("text", "boolean", "integer", "numeric", "date", "timestamp", "json") },
    { "lookup", &kind_group, AT(lookup), SETTING_STORED, .members = lookup_settings },
    SPELLING_SETTINGS,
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

static bool read_conditions(const struct setting *setting, const config_setting_t *node,
                            struct origin *origin, void *field, struct error *err)
{
    struct conditions *conditions = field;
    bool several = config_setting_is_list(node);
    for (int i = 0; i < (several ? config_setting_length(node) : 1); i++) {
        const config_setting_t *member = several ? config_setting_get_elem(node, (unsigned)i) : node;
        struct condition *condition = APPEND(conditions->items, conditions->count);
        if (config_setting_is_group(member) &&
            !settings_read(condition_settings, member, origin, condition, err))
            return false;
        if (!condition->from ||
            !(condition->values.count || condition->not_values.count || condition->present)) {
            error_set(err, ERROR_CONFIG, "each condition in %s needs from, and values, not_values or present",
                      setting->name);
            return fail_in_setting(member, origin, err);
        }
    }
    return true;
}

static void release_conditions(void *field)
{
    struct conditions *conditions = field;
    for (size_t i = 0; i < conditions->count; i++)
        settings_release(condition_settings, &conditions->items[i]);
    free(conditions->items);
}

static const struct setting_kind kind_conditions = { read_conditions, NULL, release_conditions };

static bool check_spelling(const struct spelling_settings *settings, struct error *err)
{
    struct spelling *spelling =
        spelling_new(settings->decimal, settings->date_format, settings->timezone, err);
    if (!spelling)
        return false;
    spelling_free(spelling);
    return true;
}

static bool require_group(const config_setting_t *node, const struct origin *origin, struct error *err)
{
    if (config_setting_is_group(node))
        return true;
    error_set(err, ERROR_CONFIG, "%s must be a group: { name = ...; }", config_setting_name(node));
    return fail_in_setting(node, origin, err);
}

static bool complete_column(struct column_settings *column, const char *name, struct error *err)
{
    if (!column->column)
        column->column = string_copy(name);
    if (column->value &&
        (column->from || column->fallback || column->split || column->extract || column->map.count))
        return fail(err, ERROR_CONFIG,
                    "column %s is a constant (value), so it takes no from, default, split, extract or map",
                    name);
    if (column->split && !*column->split)
        return fail(err, ERROR_CONFIG, "split of column %s is empty; give the separator", name);
    struct lookup_settings *lookup = &column->lookup;
    if ((lookup->table || lookup->by || lookup->take || lookup->match.count || lookup->create) &&
        !(lookup->table && lookup->by))
        return fail(err, ERROR_CONFIG,
                    "lookup of column %s needs table and by, as in { table = \"category\"; by = \"code\"; }",
                    name);
    if (lookup->table && !lookup->take)
        lookup->take = string_copy("id");
    if (!column->value && !column->from)
        column->from = string_copy(column->column);
    return check_spelling(&column->spelling, err);
}

static bool read_columns(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                         void *field, struct error *err)
{
    (void)setting;
    struct columns *columns = field;
    if (!require_group(node, origin, err))
        return false;
    for (int i = 0; i < config_setting_length(node); i++) {
        const config_setting_t *member = config_setting_get_elem(node, (unsigned)i);
        struct column_settings *column = APPEND(columns->items, columns->count);
        if (config_setting_is_group(member)
                ? !settings_read(column_settings, member, origin, column, err)
                : !kind_string.read(column_settings, member, origin, &column->from, err))
            return false;
        if (!complete_column(column, config_setting_name(member), err))
            return fail_in_setting(member, origin, err);
    }
    return true;
}

/* A column's name need not be one that libconfig can spell, so each stands under a number. */
static void print_columns(const struct setting *setting, const void *field, struct buffer *out)
{
    (void)setting;
    const struct columns *columns = field;
    for (size_t i = 0; i < columns->count; i++) {
        buffer_printf(out, "%s  c%zu = { ", i ? "" : "{\n", i + 1);
        settings_print(column_settings, &columns->items[i], " ", out);
        buffer_printf(out, "};\n%s", i + 1 == columns->count ? "}" : "");
    }
}

void columns_free(struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        settings_release(column_settings, &columns->items[i]);
    free(columns->items);
    *columns = (struct columns){ 0 };
}

static void release_columns(void *field)
{
    columns_free(field);
}

static const struct setting_kind kind_columns = { read_columns, print_columns, release_columns };

struct column_settings *columns_add(struct columns *columns, const struct column_settings *column)
{
    CLEANUP(buffer_free) struct buffer printed = { 0 };
    settings_print(column_settings, column, " ", &printed);
    struct column_settings *copy = APPEND(columns->items, columns->count);
    struct error err;
    if (!settings_parse(column_settings, &(struct origin){ .content = buffer_string(&printed) }, copy, &err))
        abort();
    return copy;
}

static void release_resource(struct resource *resource)
{
    settings_release(resource_settings, resource);
    free(resource->name);
    free(resource->instance);
    free(resource->feed.folder);
    free(resource->unusable);
}

static bool check_table_settings(const struct resource *resource, struct error *err)
{
    bool has_types = false;
    for (size_t i = 0; i < resource->columns.count; i++)
        has_types |= resource->columns.items[i].type != NULL;
    if (has_types || resource->options.count)
        return fail(err, ERROR_CONFIG, "%s is for writer plugins; set writer, or remove it",
                    has_types ? "a column's type" : "options");
    return resource->table ||
           fail(err, ERROR_CONFIG, "resource %s has no table; add table = \"NAME\";", resource->name);
}

static bool check_plugin_settings(const struct resource *resource, struct error *err)
{
    const char *name = resource->writer;
    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")])
        return fail(err, ERROR_CONFIG,
                    "writer is a plugin's name, not a path; plugin_dir says where plugins are");
    const char *extra = resource->table                       ? "table"
                        : resource->mode                      ? "mode"
                        : resource->history.table             ? "history"
                        : missing_removes(&resource->missing) ? "missing"
                                                              : NULL;
    for (size_t i = 0; i < resource->columns.count && !extra; i++)
        extra = resource->columns.items[i].lookup.table ? "lookup" : NULL;
    return !extra || fail(err, ERROR_CONFIG, "%s is for PostgreSQL, and the writer is %s; remove one of them",
                          extra, name);
}

static bool complete_resource(struct resource *resource, const struct resource *first, struct error *err)
{
    if (!resource->queue)
        resource->queue = string_format("import.%s", resource->name);
    if (resource->writer && strcmp(resource->writer, "postgres") == 0)
        free(TAKE(resource->writer));
    if (!(resource->writer ? check_plugin_settings(resource, err) : check_table_settings(resource, err)))
        return false;
    if (resource->notify_url && !url_is_http(resource->notify_url))
        return fail(err, ERROR_CONFIG, "notify_url must be an http or https URL");
    for (size_t i = 0; i < resource->allowed_urls.count; i++)
        if (!url_is_under(resource->allowed_urls.items[i], &resource->allowed_urls))
            return fail(err, ERROR_CONFIG,
                        "item %zu of allow_urls must be like \"https://example.com/feeds/\", with no "
                        "password or query",
                        i + 1);
    if (resource->accepts_json && (resource->instance || resource->fill_down.count))
        return fail(err, ERROR_CONFIG, "accept_json goes with neither instances nor fill_down");
    if (resource->each.count && !resource->columns.count)
        return fail(err, ERROR_CONFIG, "resource %s has each, so it needs columns to name its fields",
                    resource->name);
    const struct missing_settings *missing = &resource->missing;
    if ((missing->column || missing->value || missing->restore) &&
        (!missing->column || !missing->value || missing->action))
        return fail(err, ERROR_CONFIG,
                    "missing is \"keep\", \"delete\", or a group with column, value and restore");
    if (resource->history.columns.count && !resource->history.table)
        return fail(err, ERROR_CONFIG, "history has no table; add table = \"NAME\";");
    if (!*resource->queue || strlen(resource->queue) > LONGEST_QUEUE_NAME)
        return fail(err, ERROR_CONFIG, "a queue's name must have 1 to %d bytes", LONGEST_QUEUE_NAME);
    if (strcmp(resource->queue, first->queue) != 0 || resource->after.count != first->after.count ||
        !strings_has_all(&resource->after, &first->after))
        return fail(err, ERROR_CONFIG, "instances share queue and after; use none of their variables there");
    return feed_settings_check(&resource->feed, err) && check_spelling(&resource->spelling, err);
}

static bool read_resource(struct resources *resources, size_t first, const config_setting_t *node,
                          struct origin origin, struct error *err)
{
    struct resource *resource = APPEND(resources->items, resources->count);
    resource->name = string_copy(config_setting_name(node));
    resource->instance = origin.instance ? string_copy(origin.instance->name) : NULL;
    resource->feed.folder = string_copy(origin.folder);
    settings_apply_defaults(resource_settings, resource);
    origin.unusable = &resource->unusable;
    return settings_read(resource_settings, node, &origin, resource, err) &&
           (complete_resource(resource, &resources->items[first], err) ||
            fail_in_setting(node, &origin, err));
}

static bool read_definition(struct resources *resources, const config_setting_t *node, struct origin origin,
                            struct error *err)
{
    size_t first = resources->count;
    for (size_t i = 0; i < first; i++) {
        if (strcmp(resources->items[i].name, config_setting_name(node)) == 0) {
            error_set(err, ERROR_CONFIG, "resource %s is defined twice", resources->items[i].name);
            return fail_in_setting(node, &origin, err);
        }
    }
    const struct instance_list *list = NULL;
    if (!require_group(node, &origin, err) || !instances_of(node, &origin, &list, err))
        return false;
    for (size_t i = 0; list && i < list->count; i++) {
        origin.instance = &list->items[i];
        if (!read_resource(resources, first, node, origin, err))
            return fail_at(err, "instance %s", origin.instance->name);
    }
    return list || read_resource(resources, first, node, origin, err);
}

static bool read_resources(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                           void *field, struct error *err)
{
    (void)setting;
    if (!require_group(node, origin, err))
        return false;
    if (!origin->lists->is_complete)
        return instances_survey(node, origin, err);
    for (int i = 0; i < config_setting_length(node); i++)
        if (!read_definition(field, config_setting_get_elem(node, (unsigned)i), *origin, err))
            return false;
    return true;
}

static void release_resources(void *field)
{
    struct resources *resources = field;
    for (size_t i = 0; i < resources->count; i++)
        release_resource(&resources->items[i]);
    free(resources->items);
}

static const struct setting_kind kind_resources = { read_resources, NULL, release_resources };

struct resource *resource_new(void)
{
    struct resource *resource = allocate(1, sizeof *resource);
    settings_apply_defaults(resource_settings, resource);
    return resource;
}

void resource_free(struct resource *resource)
{
    if (resource)
        release_resource(resource);
    free(resource);
}

char *resource_print(const struct resource *resource)
{
    CLEANUP(buffer_free) struct buffer printed = { 0 };
    settings_print(resource_settings, resource, "\n", &printed);
    return string_copy(buffer_string(&printed));
}

struct resource *resource_parse(const char *printed, struct error *err)
{
    CLEANUP(resource_freep) struct resource *resource = resource_new();
    if (!settings_parse(resource_settings, &(struct origin){ .content = printed }, resource, err))
        return NULL;
    return TAKE(resource);
}

struct resource *resource_copy(const struct resource *resource)
{
    CLEANUP(freep) char *printed = resource_print(resource);
    struct resource *copy = resource_parse(printed, &(struct error){ 0 });
    if (!copy)
        abort();
    return copy;
}

bool resources_overlap(const struct resource *one, const struct resource *other)
{
    return !one->instance || !other->instance || strcmp(one->instance, other->instance) == 0;
}

/* A resource's settings as a whole: read, checked against each other, stored and copied. */
#include "common/config/instances.h"
#include "common/config/settings.h"
#include "common/read/source/url.h"

enum { LONGEST_QUEUE_NAME = 255 - (sizeof ERROR_QUEUE_SUFFIX - 1) };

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

/*
 * Checks a resource's settings against each other, and fills in those that follow from the others. `first` is
 * its first instance, or the resource itself.
 */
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
    return feed_settings_check(&resource->feed, err) && spelling_settings_check(&resource->spelling, err);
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
        if (strcmp(resources->items[i].name, config_setting_name(node)) == 0)
            return fail_setting(node, &origin, err, "resource %s is defined twice", resources->items[i].name);
    }
    const struct instance_list *list = NULL;
    if (!setting_require_group(node, &origin, err) || !instances_of(node, &origin, &list, err))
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
    if (!setting_require_group(node, origin, err))
        return false;
    if (!origin->lists->is_complete)
        return instances_collect(node, origin, err);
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

const struct setting_kind kind_resources = { read_resources, NULL, release_resources };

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

char *resource_label(const struct resource *resource)
{
    return string_format("%s%s%s", resource->name, resource->instance ? "/" : "", resource->instance ?: "");
}

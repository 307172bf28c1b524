/* Finds and chooses resources and instances by name. */
#include "common/config/settings.h"

size_t resources_find(const struct resources *resources, const char *name, struct error *err)
{
    for (size_t i = 0; i < resources->count; i++)
        if (strcmp(resources->items[i].name, name) == 0)
            return i;
    const char *nearest = NULL;
    for (size_t i = 0; i < resources->count; i++)
        name_keep_nearest(name, resources->items[i].name, &nearest);
    if (nearest)
        error_set(err, ERROR_CONFIG, "unknown resource \"%s\"; did you mean \"%s\"?", name, nearest);
    else
        error_set(err, ERROR_CONFIG, "unknown resource \"%s\": the configuration has no resources", name);
    return NOT_FOUND;
}

size_t resources_count_instances(const struct resources *resources, size_t first)
{
    size_t end = first + 1;
    while (end < resources->count && strcmp(resources->items[end].name, resources->items[first].name) == 0)
        end++;
    return end - first;
}

bool config_select(const struct config *config, const struct strings *names, const char *group,
                   struct selection *selection, struct error *err)
{
    for (size_t i = 0; i < names->count; i++)
        if (resources_find(&config->resources, names->items[i], err) == NOT_FOUND)
            return false;
    for (size_t i = 0; i < config->resources.count; i++) {
        const struct resource *resource = &config->resources.items[i];
        if (group ? strings_has(&resource->groups, group)
                  : !names->count || strings_has(names, resource->name))
            *APPEND(selection->items, selection->count) = resource;
    }
    if (!selection->count && group)
        return fail(err, ERROR_CONFIG, "no resource has \"%s\" in its groups", group);
    return selection->count || fail(err, ERROR_CONFIG, "the configuration has no resources; add one");
}

void selection_free(struct selection *selection)
{
    free(selection->items);
}

void selection_keep_feeds(struct selection *selection)
{
    size_t kept = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const struct resource *resource = selection->items[i];
        if (!resource->accepts_json || resource->feed.source || resource->feed.command.count)
            selection->items[kept++] = resource;
    }
    selection->count = kept;
}

static bool require_instance(const struct selection *selection, const char *name, struct error *err)
{
    for (size_t i = 0; i < selection->count; i++)
        if (selection->items[i]->instance && strcmp(selection->items[i]->instance, name) == 0)
            return true;
    const char *nearest = NULL;
    for (size_t i = 0; i < selection->count; i++)
        if (selection->items[i]->instance)
            name_keep_nearest(name, selection->items[i]->instance, &nearest);
    if (!nearest)
        return fail(err, ERROR_CONFIG, "unknown instance \"%s\": the chosen resources have none", name);
    return fail(err, ERROR_CONFIG, "unknown instance \"%s\"; did you mean \"%s\"?", name, nearest);
}

bool selection_keep_instances(struct selection *selection, const struct strings *names, struct error *err)
{
    for (size_t i = 0; i < names->count; i++)
        if (!require_instance(selection, names->items[i], err))
            return false;
    size_t kept = 0;
    for (size_t i = 0; i < selection->count; i++)
        if (!names->count || !selection->items[i]->instance ||
            strings_has(names, selection->items[i]->instance))
            selection->items[kept++] = selection->items[i];
    selection->count = kept;
    return true;
}

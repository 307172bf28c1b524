#include "common/config/instances.h"

static bool fail_in_form(const config_setting_t *node, const struct origin *origin, struct error *err)
{
    return fail_setting(
        node, origin, err,
        "instances must be a list such as ({ name = \"acme\"; shop = \"7\"; }), or the name of a "
        "resource that has one");
}

const char *instance_value(const struct instance *instance, const char *variable)
{
    size_t place = instance ? strings_find(&instance->variables, variable) : NOT_FOUND;
    return place == NOT_FOUND ? NULL : instance->values.items[place];
}

static bool read_variable(struct instance *instance, const config_setting_t *node, struct origin *origin,
                          struct error *err)
{
    const struct setting variable = { .name = config_setting_name(node) };
    const char *written = config_setting_get_string(node);
    CLEANUP(freep) char *other = NULL;
    if (!written && !kind_string.read(&variable, node, origin, &other, err))
        return false;
    strings_add(&instance->variables, variable.name);
    strings_add(&instance->values, written ? written : other);
    return true;
}

static bool check_name(const struct instance_list *list, const struct instance *instance, struct error *err)
{
    if (!instance->name || !*instance->name || strstr(instance->name, "${"))
        return fail(err, ERROR_CONFIG, "each instance needs a name without variables: name = \"acme\";");
    for (const struct instance *other = list->items; other < instance; other++)
        if (strcmp(other->name, instance->name) == 0)
            return fail(err, ERROR_CONFIG, "instance %s is listed twice", instance->name);
    return true;
}

static bool read_instance(struct instance_list *list, const config_setting_t *node, struct origin *origin,
                          struct error *err)
{
    if (!config_setting_is_group(node))
        return fail_in_form(node, origin, err);
    struct instance *instance = APPEND(list->items, list->count);
    for (int i = 0; i < config_setting_length(node); i++)
        if (!read_variable(instance, config_setting_get_elem(node, (unsigned)i), origin, err))
            return false;
    instance->name = instance_value(instance, "name");
    return check_name(list, instance, err) || fail_in_setting(node, origin, err);
}

static bool read_list(struct instance_list *list, const config_setting_t *node, struct origin *origin,
                      struct error *err)
{
    if (config_setting_get_string(node)) {
        list->borrowed_from = string_copy(config_setting_get_string(node));
        return true;
    }
    if (!config_setting_is_list(node) || !config_setting_length(node))
        return fail_in_form(node, origin, err);
    for (int i = 0; i < config_setting_length(node); i++)
        if (!read_instance(list, config_setting_get_elem(node, (unsigned)i), origin, err))
            return false;
    return true;
}

bool instances_collect(const config_setting_t *resources, struct origin *origin, struct error *err)
{
    for (int i = 0; i < config_setting_length(resources); i++) {
        const config_setting_t *resource = config_setting_get_elem(resources, (unsigned)i);
        const config_setting_t *node = config_setting_get_member(resource, "instances");
        if (!node)
            continue;
        struct instance_list *list = APPEND(origin->lists->items, origin->lists->count);
        list->owner = string_copy(config_setting_name(resource));
        if (!read_list(list, node, origin, err))
            return false;
    }
    return true;
}

static const struct instance_list *find_list(const struct instance_lists *lists, const char *owner)
{
    for (size_t i = 0; i < lists->count; i++)
        if (strcmp(lists->items[i].owner, owner) == 0)
            return &lists->items[i];
    return NULL;
}

static bool fail_to_borrow(const struct instance_lists *lists, const char *owner, struct error *err)
{
    const char *nearest = NULL;
    for (size_t i = 0; i < lists->count; i++)
        if (lists->items[i].count)
            name_keep_nearest(owner, lists->items[i].owner, &nearest);
    if (!nearest)
        return fail(err, ERROR_CONFIG, "no resource \"%s\" lists instances; write the list here", owner);
    return fail(err, ERROR_CONFIG, "no resource \"%s\" lists instances; did you mean \"%s\"?", owner,
                nearest);
}

bool instances_of(const config_setting_t *resource, const struct origin *origin,
                  const struct instance_list **list, struct error *err)
{
    const config_setting_t *node = config_setting_get_member(resource, "instances");
    *list = node ? find_list(origin->lists, config_setting_name(resource)) : NULL;
    for (size_t steps = 0; *list && (*list)->borrowed_from; steps++) {
        const char *owner = (*list)->borrowed_from;
        *list = find_list(origin->lists, owner);
        if (!*list || steps == origin->lists->count) {
            fail_to_borrow(origin->lists, owner, err);
            return fail_in_setting(node, origin, err);
        }
    }
    return true;
}

void instance_lists_free(struct instance_lists *lists)
{
    for (size_t i = 0; i < lists->count; i++) {
        struct instance_list *list = &lists->items[i];
        for (size_t j = 0; j < list->count; j++) {
            strings_free(&list->items[j].variables);
            strings_free(&list->items[j].values);
        }
        free(list->items);
        free(list->owner);
        free(list->borrowed_from);
    }
    free(lists->items);
}

static bool read_nothing(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                         void *field, struct error *err)
{
    (void)setting, (void)node, (void)origin, (void)field, (void)err;
    return true;
}

const struct setting_kind kind_instances = { read_nothing, NULL, NULL };

#include "common/config/setting.h"

#include "common/base/supervisor.h"

#include <assert.h>

/*
 * libconfig 1.5 silently ignores the rest of a file after an unclosed comment or string. We append this
 * setting to the text, and know that has happened if it is missing from the result.
 */
#define END_MARK "feedd-end-of-file"

static void *field_of(const struct setting *setting, const void *object)
{
    return (char *)object + setting->offset;
}

static bool fail_in_line(const struct origin *origin, unsigned line, struct error *err)
{
    return origin->file ? expanded_fail_at(origin->file, line, err)
                        : fail_at(err, "stored settings:%u", line);
}

bool fail_in_setting(const config_setting_t *node, const struct origin *origin, struct error *err)
{
    return fail_in_line(origin, config_setting_source_line(node), err);
}

bool setting_require_group(const config_setting_t *node, const struct origin *origin, struct error *err)
{
    return config_setting_is_group(node) ||
           fail_setting(node, origin, err, "%s must be a group: { name = ...; }", config_setting_name(node));
}

const config_setting_t *setting_item(const config_setting_t *node, unsigned index)
{
    if (config_setting_is_list(node) || config_setting_is_array(node))
        return config_setting_get_elem(node, index);
    return index == 0 ? node : NULL;
}

/* Reads a default or an environment variable, neither of which can be invalid. */
static void apply_node(const struct setting *setting, const config_setting_t *node, void *object)
{
    struct error err;
    bool valid = setting->kind->read(setting, node, &(struct origin){ 0 }, field_of(setting, object), &err);
    assert(valid);
    (void)valid;
}

void settings_apply_defaults(const struct setting *table, void *object)
{
    for (const struct setting *setting = table; setting->name; setting++) {
        if (!setting->fallback)
            continue;
        CLEANUP(freep) char *line = string_format("%s = %s;", setting->name, setting->fallback);
        CLEANUP(config_destroy) config_t parsed;
        config_init(&parsed);
        config_read_string(&parsed, line);
        apply_node(setting, config_lookup(&parsed, setting->name), object);
    }
}

static const char *override_of(const struct setting *setting)
{
    const char *value = setting->environment ? environment_value(setting->environment) : NULL;
    return value && *value ? value : NULL;
}

void settings_apply_environment(const struct setting *table, void *object)
{
    for (const struct setting *setting = table; setting->name; setting++) {
        if (!override_of(setting))
            continue;
        CLEANUP(config_destroy) config_t made;
        config_init(&made);
        config_setting_t *node =
            config_setting_add(config_root_setting(&made), setting->name, CONFIG_TYPE_STRING);
        config_setting_set_string(node, override_of(setting));
        apply_node(setting, node, object);
    }
}

static bool read_member(const struct setting *table, const config_setting_t *node, struct origin *origin,
                        void *object, struct error *err)
{
    const char *name = config_setting_name(node), *nearest = NULL;
    for (const struct setting *setting = table; setting->name; setting++) {
        if (strcmp(setting->name, name) == 0)
            return override_of(setting) ||
                   setting->kind->read(setting, node, origin, field_of(setting, object), err);
        name_keep_nearest(name, setting->name, &nearest);
    }
    return fail_setting(node, origin, err, "unknown setting \"%s\"; did you mean \"%s\"?", name, nearest);
}

bool settings_read(const struct setting *table, const config_setting_t *group, struct origin *origin,
                   void *object, struct error *err)
{
    for (int i = 0; i < config_setting_length(group); i++)
        if (!read_member(table, config_setting_get_elem(group, (unsigned)i), origin, object, err))
            return false;
    return true;
}

void settings_print(const struct setting *table, const void *object, const char *separator,
                    struct buffer *out)
{
    for (const struct setting *setting = table; setting->name; setting++) {
        CLEANUP(buffer_free) struct buffer value = { 0 };
        if (setting->flags & SETTING_STORED)
            setting->kind->print(setting, field_of(setting, object), &value);
        if (value.length)
            buffer_printf(out, "%s = %s;%s", setting->name, buffer_string(&value), separator);
    }
}

void settings_release(const struct setting *table, void *object)
{
    for (const struct setting *setting = table; setting->name; setting++) {
        if (setting->members)
            settings_release(setting->members, field_of(setting, object));
        else if (setting->kind->release)
            setting->kind->release(field_of(setting, object));
    }
}

void settings_free_array(const struct setting *table, void *items, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        settings_release(table, (char *)items + i * size);
    free(items);
}

bool settings_parse(const struct setting *table, struct origin *origin, void *object, struct error *err)
{
    const char *path = origin->file ? origin->file->paths.items[0] : "stored settings";
    CLEANUP(freep) char *marked = string_format("%s\n" END_MARK " = true;\n", origin->content);
    CLEANUP(config_destroy) config_t parsed;
    config_init(&parsed);
    if (!config_read_string(&parsed, marked)) {
        error_set(err, ERROR_CONFIG, "%s; look for a missing quote or bracket, or a comma too many",
                  config_error_text(&parsed));
        return fail_in_line(origin, (unsigned)config_error_line(&parsed), err);
    }
    if (!config_setting_remove(config_root_setting(&parsed), END_MARK))
        return fail(err, ERROR_CONFIG, "%s: a comment or string is not closed", path);
    return settings_read(table, config_root_setting(&parsed), origin, object, err);
}

static bool read_group(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                       void *field, struct error *err)
{
    struct setting first = setting->members[0];
    first.name = setting->name;
    return config_setting_is_group(node)
               ? settings_read(setting->members, node, origin, field, err)
               : first.kind->read(&first, node, origin, field_of(&first, field), err);
}

static void print_group(const struct setting *setting, const void *field, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer members = { 0 };
    settings_print(setting->members, field, " ", &members);
    if (members.length)
        buffer_printf(out, "{ %s}", buffer_string(&members));
}

const struct setting_kind kind_group = { read_group, print_group, NULL };

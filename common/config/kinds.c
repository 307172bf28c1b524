/* The plain kinds of setting: how each is written in the file. */
#include "common/config/config.h"
#include "common/config/variables.h"

#include <ctype.h>

bool setting_fail_expecting(const struct setting *setting, const char *expected, const config_setting_t *node,
                            const struct origin *origin, struct error *err)
{
    return fail_setting(node, origin, err, "%s must be %s", setting->name, expected);
}

/*
 * libconfig silently wraps large integers and rounds decimals. This checks that the number, printed again,
 * appears in its line of the file.
 */
static bool is_as_written(const char *number, const config_setting_t *node, const struct origin *origin)
{
    const char *line = origin->content;
    if (!line)
        return true;
    for (unsigned i = 1; i < config_setting_source_line(node); i++)
        line = strchrnul(line, '\n') + 1;
    const char *end = strchrnul(line, '\n');
    for (const char *at = line; (at = strstr(at, number)) && at < end; at++)
        if ((at == line || !isdigit((uint8_t)at[-1])) && !isdigit((uint8_t)at[strlen(number)]))
            return true;
    return false;
}

char *setting_read_text(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        struct error *err)
{
    if (config_setting_type(node) == CONFIG_TYPE_BOOL)
        return string_copy(config_setting_get_bool(node) ? "true" : "false");
    if (config_setting_is_number(node)) {
        CLEANUP(freep)
        char *number = config_setting_type(node) == CONFIG_TYPE_FLOAT
                           ? string_format("%.15g", config_setting_get_float(node))
                           : string_format("%lld", config_setting_get_int64(node));
        bool exact = is_as_written(number, node, origin) ||
                     setting_fail_expecting(setting, "in quotes, to keep every digit", node, origin, err);
        return exact ? TAKE(number) : NULL;
    }
    const char *written = config_setting_get_string(node);
    if (!written) {
        setting_fail_expecting(setting, "one value in quotes", node, origin, err);
        return NULL;
    }
    CLEANUP(buffer_free) struct buffer expanded = { 0 };
    if (!origin->file)
        return string_copy(written);
    if (expand_variables(written, origin->instance, &expanded, err))
        return string_copy(buffer_string(&expanded));
    fail_in_setting(node, origin, err);
    if (!(setting->flags & SETTING_DEFERRED))
        return NULL;
    if (!*origin->unusable)
        *origin->unusable = string_copy(err->message);
    return string_copy(written);
}

static bool find_choice(const struct setting *setting, const char *text, int *place,
                        const config_setting_t *node, const struct origin *origin, struct error *err)
{
    CLEANUP(buffer_free) struct buffer choices = { 0 };
    for (*place = 0; setting->choices[*place]; ++*place) {
        if (!*setting->choices[*place])
            continue; /* stands for unset */
        if (strcmp(setting->choices[*place], text) == 0)
            return true;
        buffer_list(&choices, " or ", "\"%s\"", setting->choices[*place]);
    }
    buffer_printf(&choices, ", not \"%s\"", text);
    return setting_fail_expecting(setting, buffer_string(&choices), node, origin, err);
}

static void release_string(void *field)
{
    free(take_pointer(field));
}

static bool read_string(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        void *field, struct error *err)
{
    CLEANUP(freep) char *text = setting_read_text(setting, node, origin, err);
    if (!text || (setting->choices && !find_choice(setting, text, &(int){ 0 }, node, origin, err)))
        return false;
    bool relative = (setting->flags & SETTING_PATH) && origin->folder && text[0] != '/' &&
                    strcmp(text, "-") != 0 && !strstr(text, "://");
    release_string(field);
    *(char **)field = relative ? string_format("%s/%s", origin->folder, text) : TAKE(text);
    return true;
}

void setting_quote(const char *string, struct buffer *out)
{
    buffer_add_byte(out, '"');
    for (const uint8_t *at = (const uint8_t *)string; *at; at++)
        buffer_printf(out, *at < ' ' ? "\\x%02x" : *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    buffer_add_byte(out, '"');
}

static void print_string(const struct setting *setting, const void *field, struct buffer *out)
{
    (void)setting;
    if (*(char *const *)field)
        setting_quote(*(char *const *)field, out);
}

const struct setting_kind kind_string = { read_string, print_string, release_string };

static void release_strings(void *field)
{
    strings_free(field);
}

static bool read_strings(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                         void *field, struct error *err)
{
    strings_free(field);
    const config_setting_t *item;
    for (unsigned i = 0; (item = setting_item(node, i)); i++) {
        CLEANUP(freep) char *text = setting_read_text(setting, item, origin, err);
        if (!text)
            return false;
        if ((setting->flags & SETTING_REPEATS) || !strings_has(field, text))
            strings_add(field, text);
    }
    return true;
}

static void print_strings(const struct setting *setting, const void *field, struct buffer *out)
{
    (void)setting;
    const struct strings *strings = field;
    for (size_t i = 0; i < strings->count; i++) {
        buffer_add_text(out, text_of(i ? ", " : "["));
        setting_quote(strings->items[i], out);
    }
    if (strings->count)
        buffer_add_byte(out, ']');
}

const struct setting_kind kind_strings = { read_strings, print_strings, release_strings };

static bool read_named_values(const struct setting *setting, const config_setting_t *node,
                              struct origin *origin, struct strings *pairs, struct error *err)
{
    for (int i = 0; i < config_setting_length(node); i++) {
        const config_setting_t *member = config_setting_get_elem(node, (unsigned)i);
        CLEANUP(freep) char *text = setting_read_text(setting, member, origin, err);
        if (!text)
            return false;
        strings_add_pair(pairs, config_setting_name(member), text);
    }
    return true;
}

/* Takes a list of pairs, or a group such as { a = "b"; } where the names are simple enough for libconfig. */
static bool read_pairs(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                       void *field, struct error *err)
{
    static const char form[] = "a list of pairs, as in ([\"in stock\", \"true\"], [\"sold out\", \"false\"])";
    if (config_setting_is_group(node))
        return read_named_values(setting, node, origin, field, err);
    if (!config_setting_is_list(node))
        return setting_fail_expecting(setting, form, node, origin, err);
    for (int i = 0; i < 2 * config_setting_length(node); i++) {
        const config_setting_t *pair = config_setting_get_elem(node, (unsigned)i / 2);
        if (config_setting_is_group(pair) || config_setting_length(pair) != 2)
            return setting_fail_expecting(setting, form, node, origin, err);
        CLEANUP(freep)
        char *text = setting_read_text(setting, config_setting_get_elem(pair, (unsigned)i % 2), origin, err);
        if (!text)
            return false;
        strings_add(field, text);
    }
    return true;
}

static void print_pairs(const struct setting *setting, const void *field, struct buffer *out)
{
    const struct strings *strings = field;
    for (size_t i = 0; i < strings->count; i += 2) {
        buffer_add_text(out, text_of(i ? ", " : "("));
        print_strings(setting, &(struct strings){ strings->items + i, 2 }, out);
    }
    if (strings->count)
        buffer_add_byte(out, ')');
}

const struct setting_kind kind_pairs = { read_pairs, print_pairs, release_strings };

static bool read_bool(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                      void *field, struct error *err)
{
    if (config_setting_type(node) != CONFIG_TYPE_BOOL)
        return setting_fail_expecting(setting, "true or false, without quotes", node, origin, err);
    *(bool *)field = config_setting_get_bool(node);
    return true;
}

static void print_bool(const struct setting *setting, const void *field, struct buffer *out)
{
    (void)setting;
    if (*(const bool *)field)
        buffer_printf(out, "true");
}

const struct setting_kind kind_bool = { read_bool, print_bool, NULL };

static bool read_heading(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                         void *field, struct error *err)
{
    struct feed_heading *heading = field;
    heading->place = config_setting_get_bool(node) ? HEADER_FIRST : HEADER_NONE;
    if (config_setting_type(node) == CONFIG_TYPE_BOOL)
        return true;
    int count = config_setting_is_group(node) ? 0 : config_setting_length(node);
    if (!count || count > FEED_MAX_FIELDS)
        return setting_fail_expecting(setting, "true, false or the fields' names, as in [\"sku\", \"price\"]",
                                      node, origin, err);
    return read_strings(setting, node, origin, &heading->names, err);
}

static void release_heading(void *field)
{
    strings_free(&((struct feed_heading *)field)->names);
}

const struct setting_kind kind_heading = { read_heading, NULL, release_heading };

static bool read_choice(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        void *field, struct error *err)
{
    CLEANUP(freep) char *text = setting_read_text(setting, node, origin, err);
    return text && find_choice(setting, text, field, node, origin, err);
}

static void print_choice(const struct setting *setting, const void *field, struct buffer *out)
{
    if (*(const int *)field)
        setting_quote(setting->choices[*(const int *)field], out);
}

const struct setting_kind kind_choice = { read_choice, print_choice, NULL };

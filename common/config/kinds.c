/* The plain kinds of setting: how each is written in the file. */
#include "common/base/supervisor.h"
#include "common/config/config.h"
#include "common/config/instances.h"

#include <ctype.h>
#include <math.h>

static bool fail_expecting(const struct setting *setting, const char *expected, const config_setting_t *node,
                           const struct origin *origin, struct error *err)
{
    error_set(err, ERROR_CONFIG, "%s must be %s", setting->name, expected);
    return fail_in_setting(node, origin, err);
}

/* Whether `rest` continues the user or password of a URL that begins with `before`. */
static bool is_in_credentials(const char *before, const char *rest)
{
    const char *authority = strstr(before, "://");
    return authority && !strpbrk(authority + 3, "/@") && rest[strcspn(rest, "/@")] == '@';
}

/* Escapes that are already there stay, so a password may be given either way. */
static void add_url_escaped(struct buffer *out, const char *value)
{
    for (const uint8_t *at = (const uint8_t *)value; *at; at++) {
        bool plain =
            isalnum(*at) || strchr("-._~:", *at) || (*at == '%' && isxdigit(at[1]) && isxdigit(at[2]));
        buffer_printf(out, plain ? "%c" : "%%%02X", *at);
    }
}

static bool expand(const char *text, const struct instance *instance, struct buffer *out, struct error *err);

/* An instance's own value may use the environment, but no other variable of the instance. */
static bool look_up(const char *name, const struct instance *instance, struct buffer *out, struct error *err)
{
    const char *own = instance_value(instance, name), *value = environment_value(name);
    if (own)
        return expand(own, NULL, out, err);
    if (!value && instance)
        return fail(err, ERROR_CONFIG, "neither the instance nor the environment sets %s", name);
    if (!value)
        return fail(err, ERROR_CONFIG, "the environment variable %s is not set", name);
    buffer_add_text(out, text_of(value));
    return true;
}

/* Replaces ${NAME}; $${ is a literal ${. */
static bool expand(const char *text, const struct instance *instance, struct buffer *out, struct error *err)
{
    for (const char *start; (start = strstr(text, "${"));) {
        bool literal = start > text && start[-1] == '$';
        buffer_add(out, text, (size_t)(start - text));
        text = start + 1;
        if (literal)
            continue;
        const char *end = strchr(start, '}');
        if (!end)
            return fail(err, ERROR_CONFIG, "\"${\" is not closed; write $${ for these two characters");
        CLEANUP(freep) char *name = string_format("%.*s", (int)(end - start - 2), start + 2);
        CLEANUP(buffer_free) struct buffer value = { 0 };
        if (!look_up(name, instance, &value, err))
            return false;
        text = end + 1;
        if (is_in_credentials(buffer_string(out), text))
            add_url_escaped(out, buffer_string(&value));
        else
            buffer_add_text(out, buffer_text(&value));
    }
    buffer_add_text(out, text_of(text));
    return true;
}

/* libconfig wraps large integers and rounds decimals in silence, so hold a number against its line. */
static bool is_as_written(const char *number, const config_setting_t *node, const struct origin *origin)
{
    const char *line = origin->content;
    if (!line || config_setting_source_file(node))
        return true;
    for (unsigned i = 1; i < config_setting_source_line(node); i++)
        line = strchrnul(line, '\n') + 1;
    const char *end = strchrnul(line, '\n');
    for (const char *at = line; (at = strstr(at, number)) && at < end; at++)
        if ((at == line || !isdigit((uint8_t)at[-1])) && !isdigit((uint8_t)at[strlen(number)]))
            return true;
    return false;
}

/* Any single value, as text. NULL on failure. */
static char *read_text(const struct setting *setting, const config_setting_t *node, struct origin *origin,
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
                     fail_expecting(setting, "in quotes, to keep every digit", node, origin, err);
        return exact ? TAKE(number) : NULL;
    }
    const char *written = config_setting_get_string(node);
    if (!written) {
        fail_expecting(setting, "one value in quotes", node, origin, err);
        return NULL;
    }
    CLEANUP(buffer_free) struct buffer expanded = { 0 };
    if (!origin->path)
        return string_copy(written);
    if (expand(written, origin->instance, &expanded, err))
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
    return fail_expecting(setting, buffer_string(&choices), node, origin, err);
}

static void release_string(void *field)
{
    free(take_pointer(field));
}

static bool read_string(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        void *field, struct error *err)
{
    CLEANUP(freep) char *text = read_text(setting, node, origin, err);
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
    bool several = config_setting_is_array(node) || config_setting_is_list(node);
    strings_free(field);
    for (int i = 0; i < (several ? config_setting_length(node) : 1); i++) {
        const config_setting_t *item = several ? config_setting_get_elem(node, (unsigned)i) : node;
        CLEANUP(freep) char *text = read_text(setting, item, origin, err);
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
        CLEANUP(freep) char *text = read_text(setting, member, origin, err);
        if (!text)
            return false;
        strings_add(pairs, config_setting_name(member));
        strings_add(pairs, text);
    }
    return true;
}

static bool read_pairs(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                       void *field, struct error *err)
{
    static const char form[] = "a list of pairs, as in ([\"in stock\", \"true\"], [\"sold out\", \"false\"])";
    if (config_setting_is_group(node))
        return read_named_values(setting, node, origin, field, err);
    if (!config_setting_is_list(node))
        return fail_expecting(setting, form, node, origin, err);
    for (int i = 0; i < 2 * config_setting_length(node); i++) {
        const config_setting_t *pair = config_setting_get_elem(node, (unsigned)i / 2);
        if (config_setting_is_group(pair) || config_setting_length(pair) != 2)
            return fail_expecting(setting, form, node, origin, err);
        CLEANUP(freep)
        char *text = read_text(setting, config_setting_get_elem(pair, (unsigned)i % 2), origin, err);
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
        return fail_expecting(setting, "true or false, without quotes", node, origin, err);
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
        return fail_expecting(setting, "true, false or the fields' names, as in [\"sku\", \"price\"]", node,
                              origin, err);
    for (int i = 0; i < count; i++) {
        CLEANUP(freep)
        char *name = read_text(setting, config_setting_get_elem(node, (unsigned)i), origin, err);
        if (!name)
            return false;
        strings_add(&heading->names, name);
    }
    return true;
}

static void release_heading(void *field)
{
    strings_free(&((struct feed_heading *)field)->names);
}

const struct setting_kind kind_heading = { read_heading, NULL, release_heading };

static bool read_choice(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        void *field, struct error *err)
{
    CLEANUP(freep) char *text = read_text(setting, node, origin, err);
    return text && find_choice(setting, text, field, node, origin, err);
}

static void print_choice(const struct setting *setting, const void *field, struct buffer *out)
{
    if (*(const int *)field)
        setting_quote(setting->choices[*(const int *)field], out);
}

const struct setting_kind kind_choice = { read_choice, print_choice, NULL };

/* Splits "36h" or "5 %" into a number, NAN if there is none, and what follows it. */
static const char *split_unit(const char *text, double *number)
{
    char *unit = (char *)text;
    *number = isdigit((uint8_t)*text) ? strtod(text, &unit) : NAN;
    return unit + strspn(unit, " ");
}

static bool read_count(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                       void *field, struct error *err)
{
    CLEANUP(freep) char *text = read_text(setting, node, origin, err);
    double count = 0;
    if (!text)
        return false;
    if (!*split_unit(text, &count) && count == floor(count) && count >= (double)setting->min &&
        count <= (double)setting->max) {
        *(int64_t *)field = (int64_t)count;
        return true;
    }
    CLEANUP(freep)
    char *range =
        string_format("a whole number from %lld to %lld", (long long)setting->min, (long long)setting->max);
    return fail_expecting(setting, range, node, origin, err);
}

const struct setting_kind kind_count = { read_count, NULL, NULL };

struct unit {
    const char *name;
    double size;
};

/* `units` ends with a zeroed one. The field gets the size times `scale`. */
static bool read_measure(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                         const struct unit *units, double scale, int64_t *field, struct error *err)
{
    CLEANUP(freep) char *text = read_text(setting, node, origin, err);
    if (!text)
        return false;
    double count = 0;
    for (const char *name = split_unit(text, &count); units->name; units++) {
        double size = count * units->size;
        if (strcmp(name, units->name) == 0 && size >= (double)setting->min && size <= (double)setting->max) {
            *field = (int64_t)(size * scale);
            return true;
        }
    }
    CLEANUP(freep)
    char *range =
        string_format(setting->kind == &kind_size
                          ? "a size such as \"500MB\" or \"10GB\", from %lld to %lld bytes"
                          : "a time such as \"30s\", \"5m\", \"36h\" or \"7d\", from %lld to %lld seconds",
                      (long long)setting->min, (long long)setting->max);
    return fail_expecting(setting, range, node, origin, err);
}

static bool read_duration(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                          void *field, struct error *err)
{
    static const struct unit units[] = { { "s", 1 },    { "m", 60 },    { "min", 60 },
                                         { "h", 3600 }, { "d", 86400 }, { 0 } };
    return read_measure(setting, node, origin, units, 1000, field, err);
}

const struct setting_kind kind_duration = { read_duration, NULL, NULL };

static bool read_size(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                      void *field, struct error *err)
{
    static const struct unit units[] = { { "", 1 },          { "kB", 1e3 },      { "KB", 1e3 },
                                         { "MB", 1e6 },      { "GB", 1e9 },      { "KiB", 1 << 10 },
                                         { "MiB", 1 << 20 }, { "GiB", 1 << 30 }, { 0 } };
    return read_measure(setting, node, origin, units, 1, field, err);
}

const struct setting_kind kind_size = { read_size, NULL, NULL };

static bool read_amount(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                        void *field, struct error *err)
{
    struct amount *amount = field;
    CLEANUP(freep) char *text = read_text(setting, node, origin, err);
    if (!text)
        return false;
    const char *unit = split_unit(text, &amount->size);
    amount->unit = strcmp(unit, "%") == 0 ? AMOUNT_PERCENT : AMOUNT_COUNT;
    if (amount->unit == AMOUNT_PERCENT ? amount->size <= 100
                                       : !*unit && amount->size == floor(amount->size) && amount->size < 1e15)
        return true;
    return fail_expecting(setting, "a count such as 100 or a share such as \"5%\"", node, origin, err);
}

static void print_amount(const struct setting *setting, const void *field, struct buffer *out)
{
    (void)setting;
    const struct amount *amount = field;
    if (amount->unit)
        buffer_printf(out, "\"%.15g%s\"", amount->size, amount->unit == AMOUNT_PERCENT ? "%" : "");
}

int64_t amount_of(struct amount amount, int64_t whole)
{
    return amount.unit == AMOUNT_UNSET   ? -1
           : amount.unit == AMOUNT_COUNT ? (int64_t)amount.size
                                         : (int64_t)floor(amount.size * (double)whole / 100 + 1e-9);
}

const struct setting_kind kind_amount = { read_amount, print_amount, NULL };

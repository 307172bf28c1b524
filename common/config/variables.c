#include "common/config/variables.h"

#include "common/base/supervisor.h"

#include <ctype.h>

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

/* An instance's own value may use the environment, but no other variable of the instance. */
static bool look_up(const char *name, const struct instance *instance, struct buffer *out, struct error *err)
{
    const char *own = instance_value(instance, name), *value = environment_value(name);
    if (own)
        return expand_variables(own, NULL, out, err);
    if (!value && instance)
        return fail(err, ERROR_CONFIG, "neither the instance nor the environment sets %s", name);
    if (!value)
        return fail(err, ERROR_CONFIG, "the environment variable %s is not set", name);
    buffer_add_text(out, text_of(value));
    return true;
}

bool expand_variables(const char *text, const struct instance *instance, struct buffer *out,
                      struct error *err)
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

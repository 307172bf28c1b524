#include "common/read/tree/pattern.h"

#include "common/read/scan.h"

#include <strings.h>

bool is_pattern(const char *setting)
{
    return strstr(setting, "/*") || strstr(setting, "//") || strstr(setting, "|/") || strstr(setting, "| /");
}

/* A bar divides paths only before a slash, as a key may hold one too. */
static bool is_path_end(const char *at)
{
    at += strspn(at, " ");
    return !*at || (*at == '|' && at[1 + strspn(at + 1, " ")] == '/');
}

bool pattern_parse(struct pattern *pattern, const char *setting, struct error *err)
{
    *pattern = (struct pattern){ .first = 1 };
    const char *at = setting;
    for (size_t i = 0; i < PATTERN_MOST_STEPS; i++) {
        step_set step = (step_set)1 << i;
        size_t slashes = strspn(at, "/");
        at += slashes;
        if (is_path_end(at)) {
            pattern->ends |= step;
            pattern->has_keys |= i && is_word(pattern->names[i - 1], "*");
            at += strspn(at, " |");
            if (!*at)
                return true;
            pattern->first |= step << 1;
            continue;
        }
        pattern->deep |= slashes > 1 ? step : 0;
        for (pattern->names[i].data = at; *at != '/' && !is_path_end(at); at++)
            pattern->names[i].length++;
    }
    return fail(err, ERROR_FAILED, "`records` has more than %d steps; shorten it with * or //",
                PATTERN_MOST_STEPS - 1);
}

/* As in a plain path, neither case nor the colon that marks another namespace need be written. */
static bool matches(struct text wanted, struct text name)
{
    size_t mark = name.length == wanted.length + 1 && name.data[0] == ':';
    return is_word(wanted, "*") || (wanted.length == name.length - mark &&
                                    !strncasecmp(wanted.data, name.data + mark, wanted.length));
}

step_set pattern_step(const struct pattern *pattern, step_set steps, struct text name)
{
    step_set next = steps & pattern->deep;
    for (steps &= ~pattern->ends; steps; steps &= steps - 1) {
        int i = __builtin_ctzll(steps);
        if (matches(pattern->names[i], name))
            next |= (step_set)2 << i;
    }
    return next;
}

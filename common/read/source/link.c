#include "common/read/source/link.h"

#include "common/base/buffer.h"

#include <string.h>

#define BLANKS " \t"

/* Reads a token or a quoted string, and returns what follows it. */
static const char *read_value(const char *at, struct buffer *value)
{
    at += strspn(at, BLANKS);
    if (*at == '"') {
        for (at++; *at && *at != '"'; at++) {
            at += *at == '\\' && at[1];
            buffer_add_byte(value, *at);
        }
        return at + strcspn(at, ";,");
    }
    buffer_add(value, at, strcspn(at, ";,"));
    return at + value->length;
}

/* A link may have several relations, as in rel="next last". Some servers put them in single quotes. */
static bool has_next(const char *relations)
{
    for (const char *at = relations; *(at += strspn(at, BLANKS "'")); at += strcspn(at, BLANKS "'"))
        if (strcspn(at, BLANKS "'") == strlen("next") && strncasecmp(at, "next", strlen("next")) == 0)
            return true;
    return false;
}

/* Reads one link's parameters, and returns what follows them. */
static const char *read_parameters(const char *at, bool *is_next)
{
    for (at += strcspn(at, ";,"); *at == ';';) {
        const char *name = at + 1 + strspn(at + 1, BLANKS);
        bool is_rel =
            strcspn(name, BLANKS "=;,") == strlen("rel") && strncasecmp(name, "rel", strlen("rel")) == 0;
        CLEANUP(buffer_free) struct buffer value = { 0 };
        at = name + strcspn(name, "=;,");
        if (*at == '=')
            at = read_value(at + 1, &value);
        *is_next |= is_rel && has_next(buffer_string(&value));
    }
    return at;
}

/* A target without its angle brackets counts too: to overlook it would take a part for the whole feed. */
char *link_find_next(const char *header)
{
    for (const char *at = header; *(at += strspn(at, BLANKS ","));) {
        bool is_bracketed = *at == '<' && strchr(at, '>'), is_next = false;
        const char *target = at + is_bracketed;
        size_t length = strcspn(target, is_bracketed ? ">" : BLANKS ";,");
        at = read_parameters(target + length, &is_next);
        if (is_next)
            return string_format("%.*s", (int)length, target);
    }
    return NULL;
}

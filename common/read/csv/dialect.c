#include "common/read/csv/dialect.h"

#include <ctype.h>

#define ESCAPABLE(dialect)                                                       \
    {                                                                            \
        (dialect).escape, '\r', '\n', (dialect).delimiter, (dialect).quote, '\0' \
    }

bool dialect_allows_delimiter(struct dialect dialect, char delimiter)
{
    return isascii(delimiter) && !isalnum(delimiter) && !strchr("\r\n", delimiter) &&
           delimiter != dialect.quote && delimiter != dialect.escape;
}

/* Leaves `mark` alone if the setting is not set. */
static bool read_mark(const char *setting, const char *value, const char *example, char *mark,
                      struct error *err)
{
    if (!value)
        return true;
    bool is_none = !*value || strcmp(value, "none") == 0;
    if (!is_none && (value[1] || !isascii(*value) || !ispunct(*value)))
        return fail(err, ERROR_CONFIG,
                    "`%s` cannot be \"%s\"; use \"none\" or one ASCII punctuation mark, such as \"%s\"",
                    setting, value, example);
    *mark = (char)(is_none ? 0 : *value);
    return true;
}

bool dialect_from(const struct feed_settings *settings, struct dialect *dialect, struct error *err)
{
    *dialect = (struct dialect){ .quote = '"' };
    if (!read_mark("quote", settings->quote, "'", &dialect->quote, err) ||
        !read_mark("escape", settings->escape, "\\\\", &dialect->escape, err))
        return false;
    /* A doubled quote is always understood. */
    if (dialect->escape == dialect->quote)
        dialect->escape = 0;
    if (!settings->delimiter)
        return true;
    const char *delimiter = strcmp(settings->delimiter, "tab") == 0 ? "\t" : settings->delimiter;
    dialect->delimiter = *delimiter;
    return (strlen(delimiter) == 1 && dialect_allows_delimiter(*dialect, *delimiter)) ||
           fail(err, ERROR_CONFIG,
                "`delimiter` cannot be \"%s\"; use \"tab\" or one ASCII character, such as \";\", that is "
                "not a letter, digit, quote, escape or line end",
                delimiter);
}

static void add_masked(const char *escapable, char byte, struct buffer *out)
{
    buffer_add_byte(out, (uint8_t)escapable[0]);
    buffer_add_byte(out, (uint8_t)('0' + (strchr(escapable, byte) - escapable)));
}

bool dialect_mask(struct dialect dialect, struct text line, struct buffer *out)
{
    const char escapable[] = ESCAPABLE(dialect);
    const char *at = line.data, *end = at + line.length;
    out->length = 0;
    for (const char *escape; (escape = memchr(at, dialect.escape, (size_t)(end - at)));) {
        buffer_add(out, at, (size_t)(escape - at));
        at = escape + 1;
        if (at < end && (*at == '\r' || *at == '\n')) {
            while (at < end)
                add_masked(escapable, *at++, out);
            return true;
        }
        at += at < end && *at && strchr(escapable, *at);
        add_masked(escapable, at[-1], out);
    }
    buffer_add(out, at, (size_t)(end - at));
    return false;
}

void dialect_unmask(struct dialect dialect, struct text cell, struct buffer *out)
{
    const char escapable[] = ESCAPABLE(dialect);
    for (size_t at = 0; at < cell.length; at++) {
        bool is_masked = cell.data[at] == dialect.escape;
        at += is_masked;
        buffer_add(out, is_masked ? &escapable[cell.data[at] - '0'] : &cell.data[at], 1);
    }
}

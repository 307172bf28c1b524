#include "common/read/xlsx/cell_text.h"

#include "common/read/feed.h"

#include <ctype.h>
#include <unistr.h>

enum { ESCAPE_BYTES = sizeof "_x000D_" - 1 };

static bool read_escape(const char *at, const char *end, uint16_t *unit)
{
    if (end - at < ESCAPE_BYTES || at[0] != '_' || at[1] != 'x' || at[ESCAPE_BYTES - 1] != '_')
        return false;
    for (const char *digit = at + 2; digit < at + ESCAPE_BYTES - 1; digit++)
        if (!isxdigit((uint8_t)*digit))
            return false;
    *unit = (uint16_t)strtoul(at + 2, NULL, 16);
    return true;
}

/* The bytes that spell an escaped character at `at`, which takes two escapes beyond U+FFFF; or 0. */
static size_t read_escaped(const char *at, const char *end, ucs4_t *character)
{
    uint16_t units[2];
    if (!read_escape(at, end, &units[0]))
        return 0;
    int used = u16_mbtoucr(character, units, 1 + read_escape(at + ESCAPE_BYTES, end, &units[1]));
    return used > 0 ? (size_t)used * ESCAPE_BYTES : 0;
}

static void unescape_run(struct cell_text *text)
{
    size_t length = text->content.length - text->run_start;
    char *out = length ? memchr(text->content.data + text->run_start, '_', length) : NULL;
    if (!out)
        return;
    for (const char *at = out, *end = text->content.data + text->content.length; at < end;) {
        ucs4_t character;
        size_t spelt = read_escaped(at, end, &character);
        if (spelt)
            out += u8_uctomb((uint8_t *)out, character, ESCAPE_BYTES);
        else
            *out++ = *at++;
        at += spelt;
    }
    text->content.length = (size_t)(out - text->content.data);
}

void cell_text_open(struct cell_text *text, const char *name)
{
    text->in_guide |= is_named(name, "rPh");
    text->in_run = !text->in_guide && (is_named(name, "v") || is_named(name, "t"));
    text->run_start = text->content.length;
}

void cell_text_close(struct cell_text *text, const char *name)
{
    if (text->in_run && !text->is_plain)
        unescape_run(text);
    text->in_run = false;
    text->in_guide &= !is_named(name, "rPh");
}

bool cell_text_add(struct cell_text *text, struct text more, struct error *err)
{
    if (text->in_run)
        buffer_add_text(&text->content, more);
    return text->content.length <= FEED_MAX_RECORD_BYTES ||
           fail_as_corrupt(err, "a cell has more than %d MiB", FEED_MAX_RECORD_BYTES >> 20);
}

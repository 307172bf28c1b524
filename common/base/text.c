#include "common/base/text.h"

#include "common/base/buffer.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

static bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_no_break_space(const char *at)
{
    return at[0] == '\xc2' && at[1] == '\xa0';
}

struct text text_trim(struct text text)
{
    while (text.length) {
        size_t front = is_blank(text.data[0]) ? 1 : text.length > 1 && is_no_break_space(text.data) ? 2 : 0;
        const char *end = text.data + text.length;
        size_t back = is_blank(end[-1]) ? 1 : text.length > 1 && is_no_break_space(end - 2) ? 2 : 0;
        if (!front && !back)
            break;
        text.data += front;
        text.length -= front ? front : back;
    }
    return text;
}

/*
 * The part of a separator that a backslash escapes. It has no spaces: "\," stands for a comma even if the
 * separator is ", ". Absent if the separator has a backslash itself, which turns escapes off.
 */
static struct text escapable_part(const char *separator)
{
    struct text whole = text_of(separator), trimmed = text_trim(whole);
    return strchr(separator, '\\') ? (struct text){ 0 } : trimmed.length ? trimmed : whole;
}

struct text text_cut(struct text *rest, const char *separator)
{
    if (!rest->data)
        return *rest;
    size_t width = strlen(separator);
    const char *start = rest->data, *end = start + rest->length;
    const char *found = memmem(start, rest->length, separator, width);
    /* With a leading space, as in " > ", the escaped form " \> " does not match in the first place. */
    while (found && found > start && found[-1] == '\\' && escapable_part(separator).data == separator)
        found = memmem(found + width, (size_t)(end - found) - width, separator, width);
    *rest = found ? (struct text){ found + width, (size_t)(end - found) - width } : (struct text){ 0 };
    return text_trim((struct text){ start, (size_t)((found ? found : end) - start) });
}

struct text text_unescape(struct text piece, const char *separator, struct buffer *out)
{
    if (!piece.length || !memchr(piece.data, '\\', piece.length))
        return piece;
    struct text mark = escapable_part(separator);
    out->length = 0;
    char *kept = buffer_room(out, piece.length);
    for (size_t at = 0; at < piece.length; at++)
        if (piece.data[at] != '\\' || !mark.data || piece.length - at <= mark.length ||
            memcmp(piece.data + at + 1, mark.data, mark.length) != 0)
            kept[out->length++] = piece.data[at];
    return buffer_text(out);
}

size_t text_valid_length(struct text text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t before_nul = text.length ? strnlen(text.data, text.length) : 0;
    const uint8_t *fault = u8_check(bytes, before_nul);
    return fault ? (size_t)(fault - bytes) : before_nul;
}

void text_show_in(struct text text, char *out, size_t size)
{
    size_t used = 0;
    for (size_t at = 0; at < text.length;) {
        if (used + sizeof "\\xff..." > size) {
            memcpy(out + used, "...", sizeof "...");
            return;
        }
        ucs4_t character = 0;
        int length = u8_mbtoucr(&character, (const uint8_t *)text.data + at, text.length - at);
        if (length > 0 && ((character >= ' ' && character <= '~') || !uc_is_cntrl(character))) {
            memcpy(out + used, text.data + at, (size_t)length);
            used += (size_t)length;
            at += (size_t)length;
        } else {
            uint8_t byte = (uint8_t)text.data[at++];
            used += (size_t)snprintf(out + used, size - used, byte == '\n' ? "\\n" : "\\x%02x", byte);
        }
    }
    out[used] = '\0';
}

void problem_note(char problem[PROBLEM_BYTES], const char *format, ...)
{
    if (*problem)
        return;
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *reason = string_vformat(format, arguments);
    va_end(arguments);
    text_show_in(text_of(reason), problem, PROBLEM_BYTES);
}

const char *text_show(struct text text, char out[static TEXT_SHOWN_SIZE])
{
    text_show_in(text, out, TEXT_SHOWN_SIZE);
    return out;
}

char *name_fold(const char *name)
{
    size_t length = 0;
    uint8_t *folded = u8_casefold((const uint8_t *)name, strlen(name) + 1, NULL, UNINORM_NFC, NULL, &length);
    if (!folded)
        return string_copy(name);
    size_t kept = 0;
    for (size_t at = 0; at + 1 < length;) {
        ucs4_t character = 0;
        size_t size = (size_t)u8_mbtouc(&character, folded + at, length - at);
        if (uc_is_general_category_withtable(character,
                                             UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_M | UC_CATEGORY_MASK_N)) {
            memmove(folded + kept, folded + at, size);
            kept += size;
        }
        at += size;
    }
    folded[kept] = '\0';
    return (char *)folded;
}

/* The Levenshtein distance, ignoring case. Only one row of the usual matrix is kept. */
static size_t edit_distance(const char *from, const char *to)
{
    enum { LONGEST = 100 };
    size_t row[LONGEST + 1], length = strnlen(to, LONGEST);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; from[i] && i < LONGEST; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)from[i]) != tolower((uint8_t)to[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void name_keep_nearest(const char *name, const char *candidate, const char **nearest)
{
    if (!*nearest || edit_distance(name, candidate) < edit_distance(name, *nearest))
        *nearest = candidate;
}

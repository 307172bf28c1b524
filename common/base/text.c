#include "common/base/text.h"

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

size_t text_valid_length(struct text text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    const uint64_t ones = 0x0101010101010101, high_bits = 0x8080808080808080;
    size_t at = 0;
    while (at < text.length) {
        /* Most of a feed is ASCII: pass over it eight bytes at a time. */
        uint64_t word;
        if (at + sizeof word <= text.length) {
            memcpy(&word, bytes + at, sizeof word);
            if (!(((word - ones) | word) & high_bits)) {
                at += sizeof word;
                continue;
            }
        }
        while (at < text.length && (int8_t)bytes[at] > 0)
            at++;
        int length = u8_mblen(bytes + at, text.length - at);
        if (length <= 0)
            break;
        at += (size_t)length;
    }
    return at;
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
        if (length > 0 && !uc_is_cntrl(character)) {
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

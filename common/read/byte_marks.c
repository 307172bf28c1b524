#include "common/read/byte_marks.h"

#include "common/read/scan.h"

#include <ctype.h>
#include <unistr.h>

#define MARK_START "<byte "
#define REPLACEMENT "\uFFFD"

enum { DIGITS_AT = sizeof MARK_START - 1, MARK_BYTES = DIGITS_AT + sizeof "E9>" - 1 };

static bool starts_with_mark(struct text text)
{
    return text.length >= MARK_BYTES && starts_with(text, text_of(MARK_START)) &&
           isxdigit((uint8_t)text.data[DIGITS_AT]) && isxdigit((uint8_t)text.data[DIGITS_AT + 1]) &&
           text.data[MARK_BYTES - 1] == '>';
}

static uint8_t marked_byte(struct text mark)
{
    const char digits[] = { mark.data[DIGITS_AT], mark.data[DIGITS_AT + 1], 0 };
    return (uint8_t)strtoul(digits, NULL, 16);
}

/* The supplier's own U+FFFD is marked too, and so is the start of what only looks like a mark. */
void byte_marks_write(struct text value, struct buffer *out)
{
    while (value.length) {
        ucs4_t character = 0;
        int decoded = u8_mbtoucr(&character, (const uint8_t *)value.data, value.length);
        size_t length = decoded > 0 ? (size_t)decoded : 1;
        if (decoded > 0 && character && !starts_with(value, text_of(REPLACEMENT)) && !starts_with_mark(value))
            buffer_add(out, value.data, length);
        else
            for (size_t i = 0; i < length; i++)
                buffer_printf(out, MARK_START "%02X>", (uint8_t)value.data[i]);
        value = skip_bytes(value, length);
    }
}

struct text byte_marks_read(struct text cell, struct buffer *out)
{
    if (!cell.length || !memmem(cell.data, cell.length, MARK_START, DIGITS_AT))
        return cell;
    out->length = 0;
    while (cell.length) {
        bool is_mark = starts_with_mark(cell);
        buffer_add_byte(out, is_mark ? marked_byte(cell) : (uint8_t)cell.data[0]);
        cell = skip_bytes(cell, is_mark ? MARK_BYTES : 1);
    }
    return buffer_text(out);
}

bool has_replacement_character(struct text cell)
{
    return cell.length && memmem(cell.data, cell.length, REPLACEMENT, strlen(REPLACEMENT));
}

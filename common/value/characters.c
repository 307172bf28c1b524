/* text, varchar(n) and char(n). */
#include "common/value/codecs.h"

enum value_result check_text(struct conversion *conversion, struct text text)
{
    size_t valid = text_valid_length(text);
    if (valid == text.length)
        return VALUE_OK;
    if (!text.data[valid])
        return value_invalid(conversion, "contains a NUL character, which PostgreSQL cannot store");
    return value_invalid(conversion,
                         "is not valid UTF-8 (byte 0x%02x); set `encoding` to the feed's encoding",
                         (uint8_t)text.data[valid]);
}

static size_t count_characters(const struct conversion *conversion, struct text text)
{
    if (conversion->counts_bytes)
        return text.length;
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += ((uint8_t)text.data[i] & 0xc0) != 0x80;
    return count;
}

enum value_result encode_text(struct conversion *conversion, struct text text, struct buffer *out)
{
    enum value_result result = check_text(conversion, text);
    if (result == VALUE_OK)
        buffer_add_text(out, text);
    return result;
}

enum value_result encode_varchar(struct conversion *conversion, struct text text, struct buffer *out)
{
    enum value_result result = encode_text(conversion, text, out);
    if (result != VALUE_OK || conversion->typmod < TYPMOD_HEADER)
        return result;
    size_t limit = (size_t)conversion->typmod - TYPMOD_HEADER;
    if (text.length <= limit)
        return VALUE_OK;
    size_t count = count_characters(conversion, text);
    for (size_t dropped = 1; limit + dropped <= count; dropped++, out->length--)
        if (text.data[text.length - dropped] != ' ')
            return value_invalid(conversion, "is too long: %zu %s, where the column holds %zu", count,
                                 conversion->counts_bytes ? "bytes" : "characters", limit);
    return VALUE_OK;
}

enum value_result encode_bpchar(struct conversion *conversion, struct text text, struct buffer *out)
{
    enum value_result result = encode_varchar(conversion, text, out);
    if (result != VALUE_OK || conversion->typmod < TYPMOD_HEADER)
        return result;
    size_t width = (size_t)conversion->typmod - TYPMOD_HEADER, count = count_characters(conversion, text);
    if (count < width) {
        memset(buffer_room(out, width - count), ' ', width - count);
        out->length += width - count;
    }
    return VALUE_OK;
}

#include "common/chunk/record.h"

enum { LONGEST_VARINT = 10 };

static char *put_varint(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

/* Its length plus one, or zero for absent text; then the bytes. */
static char *put_text(char *at, struct text text)
{
    at = put_varint(at, text.data ? text.length + 1 : 0);
    return text.data ? mempcpy(at, text.data, text.length) : at;
}

void record_encode(const struct record *record, size_t field_count, struct buffer *out)
{
    size_t most = sizeof(uint32_t) + (3 + field_count) * LONGEST_VARINT + record->problem.length;
    for (size_t i = 0; i < field_count; i++)
        most += record->fields[i].length;
    char *start = buffer_room(out, most), *at = start + sizeof(uint32_t);
    at = put_text(put_varint(put_varint(at, record->ordinal), record->line), record->problem);
    for (size_t i = 0; i < field_count; i++)
        at = put_text(at, record->fields[i]);
    store_u32(start, (uint32_t)((size_t)(at - start) - sizeof(uint32_t)));
    out->length += (size_t)(at - start);
}

static struct text advance(struct text *bytes, size_t length)
{
    struct text taken = { bytes->data, length };
    *bytes = (struct text){ bytes->data + length, bytes->length - length };
    return taken;
}

bool record_take(struct text *bytes, struct text *encoded)
{
    if (bytes->length < sizeof(uint32_t) || load_u32(bytes->data) > bytes->length - sizeof(uint32_t))
        return false;
    *encoded = advance(bytes, sizeof(uint32_t) + load_u32(bytes->data));
    return true;
}

static inline bool take_varint(struct text *bytes, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; bytes->length && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*advance(bytes, 1).data;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline bool take_text(struct text *bytes, struct text *text)
{
    uint64_t size = 0;
    if (!take_varint(bytes, &size) || size > bytes->length + 1)
        return false;
    *text = size ? advance(bytes, size - 1) : (struct text){ 0 };
    return true;
}

bool record_decode(struct text encoded, size_t field_count, struct record *record)
{
    if (encoded.length < sizeof(uint32_t))
        return false;
    advance(&encoded, sizeof(uint32_t));
    if (!take_varint(&encoded, &record->ordinal) || !take_varint(&encoded, &record->line) ||
        !take_text(&encoded, &record->problem))
        return false;
    for (size_t i = 0; i < field_count; i++)
        if (!take_text(&encoded, &record->fields[i]))
            return false;
    return encoded.length == 0;
}

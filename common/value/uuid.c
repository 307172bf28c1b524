/* uuid: 32 hexadecimal digits, perhaps in braces, perhaps with a hyphen after any four. */
#include "common/value/codecs.h"
#include "common/value/scan.h"

enum { UUID_SIZE = 16 };

static bool scan_uuid(struct scanner *scan, char bytes[static UUID_SIZE])
{
    bool braced = scan_byte(scan, '{');
    for (size_t i = 0; i < UUID_SIZE; i++) {
        if (i && i % 2 == 0)
            scan_byte(scan, '-');
        int high = hex_value(peek(scan, 0)), low = hex_value(peek(scan, 1));
        if (high < 0 || low < 0)
            return false;
        bytes[i] = (char)(high << 4 | low);
        scan->at += 2;
    }
    return !braced || scan_byte(scan, '}');
}

enum value_result encode_uuid(struct conversion *conversion, struct text text, struct buffer *out)
{
    struct scanner scan = start_scan(text);
    if (!scan_uuid(&scan, buffer_room(out, UUID_SIZE)) || !at_end(&scan))
        return value_invalid(conversion, "is not a UUID");
    out->length += UUID_SIZE;
    return VALUE_OK;
}

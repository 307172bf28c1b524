/* smallint, integer and bigint. */
#include "common/value/number.h"

#include <inttypes.h>

/* Gives the whole part, which must have at most MANTISSA_DIGITS digits. False if a decimal is not 0. */
static bool whole_part(const struct number *number, uint64_t *whole)
{
    if (number->scale <= 0) {
        *whole = number->mantissa * powers_of_ten[-number->scale];
        return true;
    }
    const char *cursor = number->digits;
    *whole = 0;
    for (int64_t i = 0; i < number->count; i++) {
        unsigned digit = number_next_digit(&cursor);
        if (i < number_whole_digits(number))
            *whole = *whole * 10 + digit;
        else if (digit)
            return false;
    }
    return true;
}

/* `*value` is in two's complement, from -max - 1 to max. */
static enum value_result read_integer(struct conversion *conversion, struct text text, uint64_t max,
                                      uint64_t *value)
{
    struct number number;
    enum value_result result = number_read(conversion, text, &number);
    *value = 0;
    if (result != VALUE_OK || !number.count)
        return result;
    if (number_check_digits(conversion, &number) != VALUE_OK)
        return VALUE_INVALID;
    uint64_t whole = UINT64_MAX;
    if (number_whole_digits(&number) <= MANTISSA_DIGITS && !whole_part(&number, &whole))
        return value_invalid(conversion, "is not a whole number");
    if (whole > max + number.negative)
        return value_invalid(conversion, "is out of range: the column holds -%" PRIu64 " to %" PRIu64,
                             max + 1, max);
    *value = number.negative ? -whole : whole;
    return VALUE_OK;
}

enum value_result encode_int2(struct conversion *conversion, struct text text, struct buffer *out)
{
    uint64_t value;
    enum value_result result = read_integer(conversion, text, INT16_MAX, &value);
    buffer_add_u16(out, (uint16_t)value);
    return result;
}

enum value_result encode_int4(struct conversion *conversion, struct text text, struct buffer *out)
{
    uint64_t value;
    enum value_result result = read_integer(conversion, text, INT32_MAX, &value);
    buffer_add_u32(out, (uint32_t)value);
    return result;
}

enum value_result encode_int8(struct conversion *conversion, struct text text, struct buffer *out)
{
    uint64_t value;
    enum value_result result = read_integer(conversion, text, INT64_MAX, &value);
    buffer_add_u64(out, value);
    return result;
}

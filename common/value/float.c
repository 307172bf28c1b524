/*
 * real and double precision. The result is the nearest representable value, as from strtod in PostgreSQL.
 * Short numbers take one exact multiplication or division (Clinger's fast path); the others go to strtod.
 */
#include "common/value/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct precision {
    const char *name;
    /* A mantissa and a power of ten up to these are exact, so one operation on them rounds correctly. */
    int64_t exact_digits, exact_power;
    bool is_single;
};

static const struct precision float4 = { "real", 7, 10, .is_single = true };
static const struct precision float8 = { "double precision", 15, MANTISSA_DIGITS, .is_single = false };

/* Calls strtod or strtof on the digits and an exponent. There is no decimal mark, so no locale matters. */
static double parse_digits(const struct number *number, const struct precision *precision)
{
    /*
     * A value halfway between two doubles has fewer digits than this. Further digits can only break such a
     * tie, so the first of them that is not 0 stands for them all.
     */
    enum { DECISIVE_DIGITS = 770 };
    char string[DECISIVE_DIGITS + sizeof "1e-9223372036854775808"];
    const char *cursor = number->digits;
    int64_t length = 0;
    for (int64_t i = 0; i < number->count && length <= DECISIVE_DIGITS; i++) {
        unsigned digit = number_next_digit(&cursor);
        if (length < DECISIVE_DIGITS || digit)
            string[length++] = (char)('0' + digit);
    }
    snprintf(string + length, sizeof string - (size_t)length, "e%" PRId64,
             number_whole_digits(number) - length);
    return precision->is_single ? strtof(string, NULL) : strtod(string, NULL);
}

static double magnitude(const struct number *number, const struct precision *precision)
{
    if (!number->count)
        return 0;
    if (number->count > precision->exact_digits || imaxabs(number->scale) > precision->exact_power)
        return parse_digits(number, precision);
    double mantissa = (double)number->mantissa, power = (double)powers_of_ten[imaxabs(number->scale)];
    double value = number->scale > 0 ? mantissa / power : mantissa * power;
    return precision->is_single ? (float)value : value;
}

static bool read_special(struct text text, double *value)
{
    struct scanner scan = start_scan(text);
    if (scan_word(&scan, "nan")) {
        *value = NAN;
        return at_end(&scan);
    }
    *value = !scan_byte(&scan, '+') && scan_minus(&scan) ? -INFINITY : INFINITY;
    return (scan_word(&scan, "infinity") || scan_word(&scan, "inf")) && at_end(&scan);
}

static enum value_result read_float(struct conversion *conversion, struct text text,
                                    const struct precision *precision, double *value)
{
    if (read_special(text, value))
        return VALUE_OK;
    struct number number;
    enum value_result result = number_read(conversion, text, &number);
    if (result != VALUE_OK)
        return result;
    double size = magnitude(&number, precision);
    if (isinf(size) || (size == 0 && number.count))
        return value_invalid(conversion, "is out of range for %s", precision->name);
    *value = number.negative ? -size : size;
    return VALUE_OK;
}

enum value_result encode_float4(struct conversion *conversion, struct text text, struct buffer *out)
{
    double value;
    enum value_result result = read_float(conversion, text, &float4, &value);
    uint32_t bits;
    memcpy(&bits, &(float){ (float)value }, sizeof bits);
    buffer_add_u32(out, bits);
    return result;
}

enum value_result encode_float8(struct conversion *conversion, struct text text, struct buffer *out)
{
    double value;
    enum value_result result = read_float(conversion, text, &float8, &value);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    buffer_add_u64(out, bits);
    return result;
}

#include "common/read/xlsx/numbers.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>
#include <time.h>

enum { SHOWN_DIGITS = 15, KEPT_DIGITS = 40, GREATEST_EXPONENT = 400 };
/*
 * A huge number with at most so many digits is a quantity, such as 6.02214076E+23. With more, it is a code.
 */
enum { MEASURED_DIGITS = 9 };
enum { SECONDS_PER_DAY = 86400, MILLIS_PER_DAY = 1000 * SECONDS_PER_DAY };
/* In the 1900 system, which counts a 29 February 1900 that never was. */
enum { FALSE_LEAP_DAY = 60, DAY_OF_1904 = 1462, DAY_OF_1970 = 25569, DAY_OF_10000 = 2958466 };

/* 0.DIGITS times ten to the power of `point`. */
struct decimal {
    char digits[KEPT_DIGITS];
    int count, point;
    bool negative;
    bool is_exact; /* written as a whole number, so no binary fraction has blurred it */
};

static bool take_sign(struct text *text)
{
    bool negative = text->length && text->data[0] == '-';
    if (negative || (text->length && text->data[0] == '+'))
        *text = skip_bytes(*text, 1);
    return negative;
}

static bool apply_exponent(struct text text, struct decimal *number)
{
    bool negative = take_sign(&text);
    size_t exponent;
    if (!parse_index(text, &exponent))
        return false;
    number->point += negative ? -(int)exponent : (int)exponent;
    return true;
}

static const char *take_digits(const char *at, const char *end, struct decimal *number, int *leading_zeros)
{
    int count = number->count;
    const char *start = at;
    while (!count && at < end && *at == '0')
        at++;
    *leading_zeros = (int)(at - start);
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        if (count < KEPT_DIGITS)
            number->digits[count++] = *at;
    number->count = count;
    return at;
}

static bool parse_decimal(struct text text, struct decimal *number)
{
    number->negative = take_sign(&text);
    int zeros;
    const char *end = text.data + text.length, *at = take_digits(text.data, end, number, &zeros);
    number->point = (int)(at - text.data) - zeros;
    bool has_point = at < end && *at == '.';
    if (has_point) {
        at = take_digits(at + 1, end, number, &zeros);
        number->point -= zeros;
    }
    bool has_digit = at > text.data + has_point;
    number->is_exact = at == end && !has_point;
    if (at < end && !(tolower((uint8_t)*at) == 'e' && apply_exponent(text_between(at + 1, end), number)))
        return false;
    return has_digit && abs(number->point) <= GREATEST_EXPONENT;
}

static void round_to_shown(struct decimal *number)
{
    bool carries = number->digits[SHOWN_DIGITS] >= '5';
    number->count = SHOWN_DIGITS;
    if (!carries)
        return;
    while (number->count && number->digits[number->count - 1] == '9')
        number->count--;
    if (number->count) {
        number->digits[number->count - 1]++;
    } else {
        number->digits[number->count++] = '1';
        number->point++;
    }
}

/* Rounds as a spreadsheet does, so that 0.30000000000000004 is 0.3, and drops trailing zeros. */
static void tidy(struct decimal *number)
{
    if (number->count > SHOWN_DIGITS && !number->is_exact)
        round_to_shown(number);
    while (number->count && number->digits[number->count - 1] == '0')
        number->count--;
    if (!number->count)
        *number = (struct decimal){ 0 };
}

static void add_decimal(const struct decimal *number, int least_digits, struct buffer *out)
{
    int first = MIN(0, number->point - MAX(1, least_digits)), end = MAX(number->count, number->point);
    char *start = buffer_room(out, (size_t)(end - first) + strlen("-.")), *at = start;
    if (number->negative)
        *at++ = '-';
    for (int i = first; i < end; i++) {
        if (i == number->point)
            *at++ = '.';
        *at++ = i >= 0 && i < number->count ? number->digits[i] : '0';
    }
    out->length += (size_t)(at - start);
}

/* Writes the digits into the mask. Those that it has no room for go where its first digit is. */
static void add_code(const struct decimal *number, struct style style, struct buffer *out)
{
    int left = 0; /* of the mask's digits */
    for (const char *at = style.mask; *at; at++)
        left += *at == MASK_DIGIT;
    int unwritten = MAX(number->point, style.least_digits);
    for (const char *at = style.mask; *at; at++) {
        if (*at != MASK_DIGIT) {
            buffer_add(out, at, 1);
            continue;
        }
        for (left--; unwritten > left; unwritten--) {
            int i = number->point - unwritten;
            buffer_add(out, i >= 0 && i < number->count ? &number->digits[i] : "0", 1);
        }
    }
}

/* printf would take longer than all the rest of a cell. */
static void add_digits(char separator, int64_t value, size_t width, struct buffer *out)
{
    char digits[sizeof "-9223372036854775807"], *end = digits + sizeof digits, *at = end;
    for (; value || at > end - width; value /= 10)
        *--at = (char)('0' + value % 10);
    if (separator)
        *--at = separator;
    buffer_add(out, at, (size_t)(end - at));
}

static void add_clock(char before, int64_t millis, struct buffer *out)
{
    int64_t seconds = millis / 1000;
    add_digits(before, seconds / 3600, 2, out);
    add_digits(':', seconds / 60 % 60, 2, out);
    add_digits(':', seconds % 60, 2, out);
    if (millis % 1000)
        add_digits('.', millis % 1000, 3, out);
}

static bool add_date(int64_t day, struct buffer *out)
{
    if (day == 0 || day == FALSE_LEAP_DAY || day >= DAY_OF_10000)
        return false;
    time_t midnight = (day + (day < FALSE_LEAP_DAY) - DAY_OF_1970) * SECONDS_PER_DAY;
    struct tm date;
    gmtime_r(&midnight, &date);
    add_digits(0, date.tm_year + 1900, 4, out);
    add_digits('-', date.tm_mon + 1, 2, out);
    add_digits('-', date.tm_mday, 2, out);
    return true;
}

/* False, with nothing added, if the calendar has no such day. */
static bool add_moment(double days, struct style style, bool from_1904, struct buffer *out)
{
    if (fabs(days) >= DAY_OF_10000 || (days < 0 && style.kind != STYLE_DURATION))
        return false;
    int64_t millis = llround(fabs(days) * MILLIS_PER_DAY), of_day = millis % MILLIS_PER_DAY;
    if (style.kind == STYLE_DURATION || (style.kind == STYLE_TIME && millis <= MILLIS_PER_DAY)) {
        add_clock(days < 0 ? '-' : 0, millis, out);
        return true;
    }
    if (!add_date(millis / MILLIS_PER_DAY + (from_1904 ? DAY_OF_1904 : 0), out))
        return false;
    /* What the style hides is still part of the value. */
    if (style.kind != STYLE_DATE || of_day)
        add_clock('T', of_day, out);
    return true;
}

static double value_of(const struct decimal *number)
{
    double digits = 0;
    for (int i = 0; i < number->count; i++)
        digits = digits * 10 + (number->digits[i] - '0');
    return (number->negative ? -digits : digits) * pow(10, number->point - number->count);
}

enum number_result add_number(struct text stored, struct style style, bool from_1904, struct buffer *out)
{
    struct decimal number = { 0 };
    if (!parse_decimal(stored, &number))
        return NUMBER_MALFORMED;
    if (style.kind != STYLE_NUMBER && add_moment(value_of(&number), style, from_1904, out))
        return NUMBER_SOUND;
    tidy(&number);
    bool is_code = style.mask && !number.negative && number.count <= number.point;
    if (is_code)
        add_code(&number, style, out);
    else
        add_decimal(&number, style.mask ? 0 : style.least_digits, out);
    if (style.kind != STYLE_NUMBER)
        return NUMBER_NO_DATE;
    bool is_truncated = !number.is_exact && number.point > SHOWN_DIGITS && number.count > MEASURED_DIGITS;
    return is_truncated ? NUMBER_TRUNCATED : is_code ? NUMBER_CODE : NUMBER_SOUND;
}

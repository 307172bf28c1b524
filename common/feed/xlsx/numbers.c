#include "common/feed/xlsx/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>
#include <time.h>

enum { SHOWN_DIGITS = 15, KEPT_DIGITS = 40, GREATEST_EXPONENT = 400 };
/* A huge quantity, such as 6.02214076E+23, has no more; a huge number with more is a code. */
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
        *text = (struct text){ text->data + 1, text->length - 1 };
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

static bool parse_decimal(struct text text, struct decimal *number)
{
    number->negative = take_sign(&text);
    const char *at = text.data, *end = text.data + text.length;
    bool has_point = false, has_digit = false;
    for (; at < end && (isdigit((uint8_t)*at) || (*at == '.' && !has_point)); at++) {
        has_point |= *at == '.';
        has_digit |= *at != '.';
        if (*at == '0' && !number->count) {
            number->point -= has_point;
        } else if (*at != '.') {
            number->point += !has_point;
            if (number->count < KEPT_DIGITS)
                number->digits[number->count++] = *at;
        }
    }
    number->is_exact = at == end && !has_point;
    if (at < end && !(tolower((uint8_t)*at) == 'e' &&
                      apply_exponent((struct text){ at + 1, (size_t)(end - at - 1) }, number)))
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

enum number_result add_number(struct text stored, struct style style, struct buffer *out)
{
    struct decimal number = { 0 };
    if (!parse_decimal(stored, &number))
        return NUMBER_MALFORMED;
    if (number.count > SHOWN_DIGITS && !number.is_exact)
        round_to_shown(&number);
    while (number.count && number.digits[number.count - 1] == '0')
        number.count--;
    if (!number.count)
        number = (struct decimal){ 0 };
    int first = MIN(0, number.point - MAX(1, style.least_digits)), end = MAX(number.count, number.point);
    char *start = buffer_room(out, (size_t)(end - first) + strlen("-.")), *at = start;
    if (number.negative)
        *at++ = '-';
    for (int i = first; i < end; i++) {
        if (i == number.point)
            *at++ = '.';
        *at++ = i >= 0 && i < number.count ? number.digits[i] : '0';
    }
    out->length += (size_t)(at - start);
    bool is_truncated = !number.is_exact && number.point > SHOWN_DIGITS && number.count > MEASURED_DIGITS;
    return is_truncated ? NUMBER_TRUNCATED : NUMBER_SOUND;
}

static void add_clock(int64_t millis, struct buffer *out)
{
    int64_t seconds = millis / 1000;
    buffer_printf(out, "%02" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                  (int)(seconds % 60));
    if (millis % 1000)
        buffer_printf(out, ".%03d", (int)(millis % 1000));
}

static bool add_date(int64_t day, struct buffer *out)
{
    if (day == 0 || day == FALSE_LEAP_DAY || day >= DAY_OF_10000)
        return false;
    time_t midnight = (day + (day < FALSE_LEAP_DAY) - DAY_OF_1970) * SECONDS_PER_DAY;
    struct tm date;
    gmtime_r(&midnight, &date);
    buffer_printf(out, "%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    return true;
}

bool add_moment(double days, struct style style, bool from_1904, struct buffer *out)
{
    if (fabs(days) >= DAY_OF_10000 || (days < 0 && style.kind != STYLE_DURATION))
        return false;
    int64_t millis = llround(fabs(days) * MILLIS_PER_DAY), of_day = millis % MILLIS_PER_DAY;
    if (style.kind == STYLE_DURATION || (style.kind == STYLE_TIME && millis <= MILLIS_PER_DAY)) {
        buffer_add_text(out, text_of(days < 0 ? "-" : ""));
        add_clock(millis, out);
        return true;
    }
    if (!add_date(millis / MILLIS_PER_DAY + (from_1904 ? DAY_OF_1904 : 0), out))
        return false;
    /* What the style hides is still part of the value. */
    if (style.kind != STYLE_DATE || of_day) {
        buffer_add_byte(out, 'T');
        add_clock(of_day, out);
    }
    return true;
}

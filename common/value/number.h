/* Parses numbers as people write them. The integer, numeric and floating-point codecs all start from this. */
#pragma once

#include "common/value/codecs.h"
#include "common/value/scan.h"

/*
 * A decimal number of any length, which borrows its digits from the text. Its value is those digits, taken as
 * a whole number, times ten to the power of minus `scale`. "0.0125" has the digits 125 and the scale 4.
 */
struct number {
    const char *digits; /* the first that is not 0, in the text; see number_next_digit */
    int64_t count;      /* of digits from there on; 0 for zero */
    int64_t scale;      /* digits after the decimal mark, less the exponent */
    uint64_t mantissa;  /* the digits, if `count` is at most MANTISSA_DIGITS */
    bool negative;
};
enum { MANTISSA_DIGITS = 19 };

/* The most digits that a numeric without a typmod takes before and after its point. */
enum { NUMERIC_MAX_WHOLE_DIGITS = 131072, NUMERIC_MAX_SCALE = 16383 };

extern const uint64_t powers_of_ten[MANTISSA_DIGITS + 1];

/* Follows the conversion's `decimal`, and adds to its evidence. */
enum value_result number_read(struct conversion *conversion, struct text text, struct number *number);

/* How many digits stand before the decimal mark: 2 for 12.5, -1 for 0.05. Meaningless for zero. */
static inline int64_t number_whole_digits(const struct number *number)
{
    return number->count - number->scale;
}

/* The digits of the shortest EAN. A number this long may be a product code. */
enum { SHORTEST_CODE = 8 };

/*
 * Refuses a long number whose last digits are only implied by an exponent. A spreadsheet shows the code
 * 4006381333931 as 4.00638E+12, which would be stored as 4006380000000.
 */
static inline enum value_result number_check_digits(struct conversion *conversion,
                                                    const struct number *number)
{
    if (number->scale >= 0 || number_whole_digits(number) < SHORTEST_CODE)
        return VALUE_OK;
    return value_invalid(conversion, "has lost digits to an exponent, as happens in a spreadsheet; "
                                     "export the field as text");
}

/* Gives the next digit, stepping over separators. Start `*cursor` at `digits`; call at most `count` times. */
static inline unsigned number_next_digit(const char **cursor)
{
    while (!is_digit(**cursor))
        ++*cursor;
    return (unsigned)(*(*cursor)++ - '0');
}

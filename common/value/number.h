/* Numbers as people write them, read once for every numeric type. */
#pragma once

#include "common/value/codecs.h"
#include "common/value/scan.h"

/* The value is its digits, taken as a whole number, times ten to the power of minus `scale`. */
struct number {
    const char *digits; /* the first that is not 0, in the text; see number_next_digit */
    int64_t count;      /* from there on: 0 for zero */
    int64_t scale;      /* digits after the decimal mark, less the exponent */
    uint64_t mantissa;  /* the digits, if `count` is at most MANTISSA_DIGITS */
    bool negative;
};
enum { MANTISSA_DIGITS = 19 };

/* What an unconstrained numeric holds before and after its point. */
enum { NUMERIC_MAX_WHOLE_DIGITS = 131072, NUMERIC_MAX_SCALE = 16383 };

extern const uint64_t powers_of_ten[MANTISSA_DIGITS + 1];

/* Follows the conversion's `decimal`, and adds to its evidence. */
enum value_result number_read(struct conversion *conversion, struct text text, struct number *number);

/* How many digits stand before the decimal mark: 2 for 12.5, -1 for 0.05. Meaningless for zero. */
static inline int64_t number_whole_digits(const struct number *number)
{
    return number->count - number->scale;
}

/* From the length of the shortest EAN on, zeros that an exponent implies may be digits that were lost. */
enum { SHORTEST_CODE = 8 };

/* For a number that may be a code. */
static inline enum value_result number_check_digits(struct conversion *conversion,
                                                    const struct number *number)
{
    if (number->scale >= 0 || number_whole_digits(number) < SHORTEST_CODE)
        return VALUE_OK;
    return value_invalid(conversion, "has lost digits to an exponent, as happens in a spreadsheet; "
                                     "export the field as text");
}

/* Steps over separators. `*cursor` starts at `digits` and yields `count` digits. */
static inline unsigned number_next_digit(const char **cursor)
{
    while (!is_digit(**cursor))
        ++*cursor;
    return (unsigned)(*(*cursor)++ - '0');
}

#include "common/value/number.h"

#include "common/value/currency.h"
#include "common/value/spelling.h"

const uint64_t powers_of_ten[] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000U,
};

/* What the text has shown so far, besides its value. */
struct reading {
    char mark;      /* the decimal mark, as set or as shown; NUL while it is open */
    bool ambiguous; /* one point or comma before three digits, and nothing else to go by */
    bool has_groups, has_sign, in_parentheses;
    struct text currency;
};

static bool is_mark(char byte)
{
    return byte == '.' || byte == ',';
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

static bool scan_currency(struct scan *scan, struct reading *reading)
{
    if (reading->currency.length)
        return false;
    reading->currency =
        (struct text){ scan->at, currency_length((struct text){ scan->at, bytes_left(scan) }) };
    scan->at += reading->currency.length;
    return reading->currency.length > 0;
}

static bool scan_leading_sign(struct scan *scan, struct reading *reading, struct number *number)
{
    if (reading->has_sign)
        return false;
    reading->in_parentheses = scan_byte(scan, '(');
    number->negative = reading->in_parentheses || scan_minus(scan);
    reading->has_sign = number->negative || scan_byte(scan, '+');
    return reading->has_sign;
}

/* "12.50-" as ledgers print it, or the end of "(12.50)". */
static bool scan_trailing_sign(struct scan *scan, struct reading *reading, struct number *number)
{
    if (reading->in_parentheses && scan_byte(scan, ')')) {
        reading->in_parentheses = false;
        return true;
    }
    if (reading->has_sign || !is_digit(scan->at[-1]) || !scan_minus(scan))
        return false;
    reading->has_sign = number->negative = true;
    return true;
}

static bool scan_prefix(struct scan *scan, struct reading *reading, struct number *number)
{
    while (!is_digit(peek(scan, 0)) && !(is_mark(peek(scan, 0)) && is_digit(peek(scan, 1))))
        if (!scan_leading_sign(scan, reading, number) && !scan_space(scan) && !scan_currency(scan, reading))
            return false;
    return true;
}

static bool scan_suffix(struct scan *scan, struct reading *reading, struct number *number)
{
    while (!at_end(scan))
        if (!scan_space(scan) && !scan_trailing_sign(scan, reading, number) && !scan_currency(scan, reading))
            return false;
    return !reading->in_parentheses;
}

/* A thousands separator with a digit after it, as one of ". ,'"; else NUL. */
static char scan_separator(struct scan *scan)
{
    struct scan ahead = *scan;
    char separator = peek(&ahead, 0);
    if (is_mark(separator) || separator == '\'')
        ahead.at++;
    else if (scan_space(&ahead))
        separator = ' ';
    else if (scan_string(&ahead, "\u2019"))
        separator = '\'';
    else
        return '\0';
    if (!is_digit(peek(&ahead, 0)))
        return '\0';
    *scan = ahead;
    return separator;
}

static bool scan_exponent(struct scan *scan, int64_t *exponent)
{
    struct scan ahead = *scan;
    if (!scan_byte(&ahead, 'e') && !scan_byte(&ahead, 'E'))
        return false;
    bool negative = !scan_byte(&ahead, '+') && scan_minus(&ahead);
    int size;
    if (!scan_int(&ahead, 9, &size))
        return false;
    *exponent = negative ? -size : size;
    *scan = ahead;
    return true;
}

/* The groups after the first, if they are well formed: threes, or in India twos before a last three. */
static bool scan_groups(struct scan *scan, char separator, struct number *number)
{
    bool western = true, indian = separator == ',' && number->count <= 2;
    for (;;) {
        size_t size = scan_digits_onto(scan, SIZE_MAX, &number->mantissa);
        number->count += (int64_t)size;
        struct scan ahead = *scan;
        if (scan_separator(&ahead) != separator)
            return size == 3 && (western || indian);
        western &= size == 3;
        indian &= size == 2;
        *scan = ahead;
    }
}

/* Takes the rest of the whole part where it is in groups, and notes what that says of the decimal mark. */
static void scan_grouping(struct scan *scan, struct reading *reading, struct number *number)
{
    struct scan ahead = *scan;
    char separator = scan_separator(&ahead);
    if (!separator || separator == reading->mark)
        return;
    struct number grouped = *number;
    if (!scan_groups(&ahead, separator, &grouped))
        return;
    struct scan after = ahead;
    if (scan_exponent(&after, &(int64_t){ 0 }))
        return; /* 1.234e5 */
    if (is_mark(separator) && !reading->mark) {
        reading->mark = other_mark(separator);
        reading->has_groups = true;
        reading->ambiguous = grouped.count == number->count + 3 && peek(&ahead, 0) != reading->mark;
    }
    *scan = ahead;
    *number = grouped;
}

static void scan_fraction(struct scan *scan, struct reading *reading, struct number *number)
{
    char mark = peek(scan, 0);
    if (!is_mark(mark) || (reading->mark && mark != reading->mark))
        return;
    reading->mark = mark;
    scan->at++;
    number->scale = (int64_t)scan_digits_onto(scan, SIZE_MAX, &number->mantissa);
    number->count += number->scale;
    /* A round price: "12,-". */
    if (!number->scale && !scan_string(scan, "--") && !scan_byte(scan, '-'))
        scan_string(scan, "\u2013");
}

static void drop_leading_zeros(struct number *number)
{
    for (; number->count && (*number->digits == '0' || is_mark(*number->digits)); number->digits++)
        number->count -= *number->digits == '0';
}

static bool parse_number(struct text text, struct reading *reading, struct number *number)
{
    struct scan scan = start_scan(text);
    *number = (struct number){ 0 };
    /* Exports put an apostrophe before a sign, so that a spreadsheet sees no formula. */
    scan_byte(&scan, '\'');
    if (!scan_prefix(&scan, reading, number))
        return false;
    number->digits = scan.at;
    number->count = (int64_t)scan_digits_onto(&scan, SIZE_MAX, &number->mantissa);
    if (!at_end(&scan) && number->count >= 1 && number->count <= 3 && *number->digits != '0')
        scan_grouping(&scan, reading, number);
    scan_fraction(&scan, reading, number);
    if (!number->count)
        return false;
    int64_t exponent;
    if (scan_exponent(&scan, &exponent))
        number->scale -= exponent;
    drop_leading_zeros(number);
    return scan_suffix(&scan, reading, number);
}

static __attribute__((noinline)) enum value_result refuse_number(struct conversion *conversion,
                                                                 struct text text, char decimal)
{
    if (decimal && parse_number(text, &(struct reading){ 0 }, &(struct number){ 0 }))
        return value_invalid(conversion, "is not a number with \"%c\" as its `decimal` mark", decimal);
    return value_invalid(conversion, "is not a number");
}

/* Flattened, so that the cursor and the number stay in registers. */
__attribute__((flatten)) enum value_result number_read(struct conversion *conversion, struct text text,
                                                       struct number *number)
{
    char decimal = spelling_of(conversion)->decimal;
    struct reading reading = { .mark = decimal };
    if (!parse_number(text, &reading, number))
        return refuse_number(conversion, text, decimal);
    if (reading.currency.length)
        conversion->currency = reading.currency;
    if (reading.ambiguous)
        return value_ambiguous(conversion, "is ambiguous: its mark may separate decimals or thousands; "
                                           "set `decimal` to \".\" or \",\"");
    conversion->saw_groups |= reading.has_groups;
    if (reading.mark != decimal)
        conversion->evidence |= reading.mark == '.' ? EVIDENCE_DECIMAL_POINT : EVIDENCE_DECIMAL_COMMA;
    return VALUE_OK;
}

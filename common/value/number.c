/*
 * The notation of a number is: [sign, currency] digits [groups] [fraction] [exponent] [sign, currency], with
 * at most one sign and one currency, and any spaces around those.
 *
 * The hard part is that a point and a comma may each be the decimal mark or the thousands separator. If
 * `decimal` is set, it decides. Otherwise the value has to show which it is:
 * - "1,5", "0,123" and "1234,567" cannot be groups of thousands, so the comma is the decimal mark.
 * - "1,234,567" and "1,234.5" can only be groups, so the decimal mark is the point.
 * - "1,234" may be either, and is ambiguous.
 *
 * The first two kinds add to the column's evidence; see value.h. Spaces and apostrophes only ever separate
 * thousands, and so show nothing.
 */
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

/* How the number is written, as far as it has been read. */
struct number_style {
    char mark;      /* the decimal mark, from the setting or the text; NUL while unknown */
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

static bool scan_currency(struct scanner *scan, struct number_style *style)
{
    if (style->currency.length)
        return false;
    style->currency = (struct text){ scan->at, currency_length((struct text){ scan->at, bytes_left(scan) }) };
    scan->at += style->currency.length;
    return style->currency.length > 0;
}

static bool scan_leading_sign(struct scanner *scan, struct number_style *style, struct number *number)
{
    if (style->has_sign)
        return false;
    style->in_parentheses = scan_byte(scan, '(');
    number->negative = style->in_parentheses || scan_minus(scan);
    style->has_sign = number->negative || scan_byte(scan, '+');
    return style->has_sign;
}

/* The minus of "12.50-", as accounts print it, or the closing parenthesis of "(12.50)". */
static bool scan_trailing_sign(struct scanner *scan, struct number_style *style, struct number *number)
{
    if (style->in_parentheses && scan_byte(scan, ')')) {
        style->in_parentheses = false;
        return true;
    }
    if (style->has_sign || !is_digit(scan->at[-1]) || !scan_minus(scan))
        return false;
    style->has_sign = number->negative = true;
    return true;
}

static bool scan_prefix(struct scanner *scan, struct number_style *style, struct number *number)
{
    while (!is_digit(peek(scan, 0)) && !(is_mark(peek(scan, 0)) && is_digit(peek(scan, 1))))
        if (!scan_leading_sign(scan, style, number) && !scan_space(scan) && !scan_currency(scan, style))
            return false;
    return true;
}

static bool scan_suffix(struct scanner *scan, struct number_style *style, struct number *number)
{
    while (!at_end(scan))
        if (!scan_space(scan) && !scan_trailing_sign(scan, style, number) && !scan_currency(scan, style))
            return false;
    return !style->in_parentheses;
}

/*
 * Takes a possible thousands separator that has a digit after it. Gives a point, comma, space or apostrophe,
 * whichever Unicode variant was written, or NUL if there is none.
 */
static char scan_separator(struct scanner *scan)
{
    struct scanner ahead = *scan;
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

static bool scan_exponent(struct scanner *scan, int64_t *exponent)
{
    struct scanner ahead = *scan;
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

/* Takes the groups after the first. True if they are well formed: "1,234,567", or in India "12,34,567". */
static bool scan_groups(struct scanner *scan, char separator, struct number *number)
{
    bool western = true, indian = separator == ',' && number->count <= 2;
    for (;;) {
        size_t size = scan_digits_onto(scan, SIZE_MAX, &number->mantissa);
        number->count += (int64_t)size;
        struct scanner ahead = *scan;
        if (scan_separator(&ahead) != separator)
            return size == 3 && (western || indian);
        western &= size == 3;
        indian &= size == 2;
        *scan = ahead;
    }
}

/*
 * After one to three leading digits, takes the rest of the whole part if it is in groups. Groups with points
 * imply a decimal comma, and the reverse. If they are no groups, nothing moves and scan_fraction goes on.
 */
static void scan_grouping(struct scanner *scan, struct number_style *style, struct number *number)
{
    struct scanner ahead = *scan;
    char separator = scan_separator(&ahead);
    if (!separator || separator == style->mark)
        return;
    struct number grouped = *number;
    if (!scan_groups(&ahead, separator, &grouped))
        return;
    struct scanner after = ahead;
    if (scan_exponent(&after, &(int64_t){ 0 }))
        return; /* in "1.234e5" the point is a decimal mark */
    if (is_mark(separator) && !style->mark) {
        style->mark = other_mark(separator);
        style->has_groups = true;
        /* One group and no fraction after it: the group may be three decimals instead. */
        style->ambiguous = grouped.count == number->count + 3 && peek(&ahead, 0) != style->mark;
    }
    *scan = ahead;
    *number = grouped;
}

static void scan_fraction(struct scanner *scan, struct number_style *style, struct number *number)
{
    char mark = peek(scan, 0);
    if (!is_mark(mark) || (style->mark && mark != style->mark))
        return;
    style->mark = mark;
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

static bool parse_number(struct text text, struct number_style *style, struct number *number)
{
    struct scanner scan = start_scan(text);
    *number = (struct number){ 0 };
    /* Exports put an apostrophe before a sign, so that a spreadsheet sees no formula. */
    scan_byte(&scan, '\'');
    if (!scan_prefix(&scan, style, number))
        return false;
    number->digits = scan.at;
    number->count = (int64_t)scan_digits_onto(&scan, SIZE_MAX, &number->mantissa);
    if (!at_end(&scan) && number->count >= 1 && number->count <= 3 && *number->digits != '0')
        scan_grouping(&scan, style, number);
    scan_fraction(&scan, style, number);
    if (!number->count)
        return false;
    int64_t exponent;
    if (scan_exponent(&scan, &exponent))
        number->scale -= exponent;
    drop_leading_zeros(number);
    return scan_suffix(&scan, style, number);
}

/* Says so if the number would be valid with the other decimal mark. Out of line, as number_read is hot. */
static __attribute__((noinline)) enum value_result refuse_number(struct conversion *conversion,
                                                                 struct text text, char decimal)
{
    if (decimal && parse_number(text, &(struct number_style){ 0 }, &(struct number){ 0 }))
        return value_invalid(conversion, "is not a number with \"%c\" as its `decimal` mark", decimal);
    return value_invalid(conversion, "is not a number");
}

/* `flatten` inlines the whole parser, so that the scanner and the number stay in registers. */
__attribute__((flatten)) enum value_result number_read(struct conversion *conversion, struct text text,
                                                       struct number *number)
{
    char decimal = spelling_of(conversion)->decimal;
    struct number_style style = { .mark = decimal };
    if (!parse_number(text, &style, number))
        return refuse_number(conversion, text, decimal);
    if (style.currency.length)
        conversion->currency = style.currency;
    if (style.ambiguous)
        return value_ambiguous(conversion, "is ambiguous: its mark may separate decimals or thousands; "
                                           "set `decimal` to \".\" or \",\"");
    conversion->saw_groups |= style.has_groups;
    if (style.mark != decimal)
        conversion->evidence |= style.mark == '.' ? EVIDENCE_DECIMAL_POINT : EVIDENCE_DECIMAL_COMMA;
    return VALUE_OK;
}

/*
 * The notations of dates and times that need no `date_format` pattern. This only cuts the text into parts;
 * moment.c checks their ranges. Years must have four digits or more, since "01/02/03" has too many readings.
 */
#include "common/value/moment.h"
#include "common/value/number.h"

#include <math.h>

static const char *const months[] = { "january", "february", "march",     "april",   "may",      "june",
                                      "july",    "august",   "september", "october", "november", "december" };
static const char *const weekdays[] = { "monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday" };

/*
 * The American names are ambiguous (CST is also China's), so they count only in a date with a month name, as
 * in RFC 2822, which defines them.
 */
static const struct {
    const char *name;
    int hours;
    bool needs_month_name;
} abbreviations[] = {
    { "cet", 1, false }, { "cest", 2, false }, { "eet", 2, false }, { "eest", 3, false },
    { "est", -5, true }, { "edt", -4, true },  { "cst", -6, true }, { "cdt", -5, true },
    { "mst", -7, true }, { "mdt", -6, true },  { "pst", -8, true }, { "pdt", -7, true },
};

/* Takes one of `names`, whole or cut to three letters or more. Gives its number from 1, or 0 for none. */
static int scan_name(struct scanner *scan, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        while (names[i][length] && to_lower(peek(scan, length)) == names[i][length])
            length++;
        if (length >= 3 && !is_letter(peek(scan, length))) {
            scan->at += length;
            return (int)i + 1;
        }
    }
    return 0;
}

bool scan_month_name(struct scanner *scan, struct date_parts *parts)
{
    parts->month = scan_name(scan, months, COUNT_OF(months));
    parts->has_month_name = parts->month != 0;
    return parts->has_month_name;
}

bool scan_weekday_name(struct scanner *scan, struct date_parts *parts)
{
    parts->weekday = scan_name(scan, weekdays, COUNT_OF(weekdays));
    return parts->weekday != 0;
}

bool scan_fraction_digits(struct scanner *scan, struct date_parts *parts)
{
    /* PostgreSQL rounds to microseconds by way of a double. Up to 15 digits, this is the same double. */
    uint64_t digits = 0;
    size_t count = scan_digits_onto(scan, 15, &digits);
    parts->micros = (int)rint((double)digits / (double)powers_of_ten[count] * MICROS_PER_SECOND);
    return count > 0;
}

bool scan_optional_fraction(struct scanner *scan, struct date_parts *parts)
{
    if ((peek(scan, 0) != '.' && peek(scan, 0) != ',') || !is_digit(peek(scan, 1)))
        return true;
    scan->at++;
    return scan_fraction_digits(scan, parts);
}

bool scan_am_pm(struct scanner *scan, struct date_parts *parts)
{
    if (scan_word(scan, "am") || scan_word(scan, "a.m."))
        parts->clock = CLOCK_AM;
    else if (scan_word(scan, "pm") || scan_word(scan, "p.m."))
        parts->clock = CLOCK_PM;
    return parts->clock != CLOCK_24_HOURS;
}

/* "+1", "+01", "+0130", "+01:30", "+01:30:15". */
static bool scan_signed_offset(struct scanner *scan, int32_t *offset)
{
    bool east = scan_byte(scan, '+');
    int hours, minutes = 0, seconds = 0;
    if ((!east && !scan_minus(scan)) || !scan_short_int(scan, &hours))
        return false;
    if (!scan_byte(scan, ':'))
        scan_two_digits(scan, &minutes);
    else if (!scan_two_digits(scan, &minutes) || (scan_byte(scan, ':') && !scan_two_digits(scan, &seconds)))
        return false;
    *offset = (east ? 1 : -1) * (hours * 3600 + minutes * 60 + seconds);
    return hours < 16 && minutes < 60 && seconds < 60;
}

bool scan_offset(struct scanner *scan, int32_t *offset)
{
    *offset = 0;
    if (scan_word(scan, "z"))
        return true;
    bool named = scan_word(scan, "utc") || scan_word(scan, "gmt") || scan_word(scan, "ut");
    return (named && peek(scan, 0) != '+' && peek(scan, 0) != '-') || scan_signed_offset(scan, offset);
}

static bool scan_abbreviation(struct scanner *scan, struct date_parts *parts)
{
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        if ((parts->has_month_name || !abbreviations[i].needs_month_name) &&
            scan_word(scan, abbreviations[i].name)) {
            parts->offset = abbreviations[i].hours * 3600;
            return true;
        }
    }
    return false;
}

/* Takes an offset or the abbreviation of a zone. Does not move if there is neither. */
bool scan_zone(struct scanner *scan, struct date_parts *parts)
{
    struct scanner ahead = *scan;
    parts->has_offset = scan_offset(&ahead, &parts->offset);
    if (parts->has_offset)
        *scan = ahead;
    else
        parts->has_offset = scan_abbreviation(scan, parts);
    return parts->has_offset;
}

/* "9:30", "09:30:15.25", "0930", "093015", and the "9" of "9 pm". */
static bool scan_clock(struct scanner *scan, struct date_parts *parts, bool *hour_only)
{
    if (!scan_short_int(scan, &parts->hour))
        return false;
    bool colons = scan_byte(scan, ':');
    *hour_only = !scan_two_digits(scan, &parts->minute);
    if (*hour_only)
        return !colons;
    if (colons ? !scan_byte(scan, ':') : !is_digit(peek(scan, 0)))
        return true;
    return scan_two_digits(scan, &parts->second) && scan_optional_fraction(scan, parts);
}

static bool scan_time(struct scanner *scan, struct date_parts *parts)
{
    bool hour_only;
    if (!scan_clock(scan, parts, &hour_only))
        return false;
    parts->has_time = true;
    scan_spaces(scan);
    if (scan_am_pm(scan, parts))
        scan_spaces(scan);
    else if (hour_only)
        return false;
    if (!at_end(scan))
        scan_zone(scan, parts);
    return true;
}

bool scan_time_alone(struct scanner scan, struct date_parts *parts)
{
    scan_byte(&scan, 'T');
    return scan_time(&scan, parts) && at_end(&scan);
}

/* Whatever may stand between the parts of "Wed., 31. Jan 2024" or "31-Jan-2024". */
static void skip_punctuation(struct scanner *scan)
{
    scan_byte(scan, '.');
    if (!scan_byte(scan, ',') && !scan_byte(scan, '-'))
        scan_byte(scan, '/');
    scan_spaces(scan);
}

static void skip_ordinal_ending(struct scanner *scan)
{
    if (!scan_word(scan, "st") && !scan_word(scan, "nd") && !scan_word(scan, "rd"))
        scan_word(scan, "th");
}

static bool scan_last_year(struct scanner *scan, struct date_parts *parts)
{
    return scan_int(scan, 5, &parts->year) == 4;
}

/* "January 31st, 2024". */
static bool scan_date_from_month(struct scanner *scan, struct date_parts *parts)
{
    if (!scan_month_name(scan, parts))
        return false;
    skip_punctuation(scan);
    if (!scan_short_int(scan, &parts->day) || is_digit(peek(scan, 0)))
        return false;
    skip_ordinal_ending(scan);
    skip_punctuation(scan);
    return scan_last_year(scan, parts);
}

static char scan_date_separator(struct scanner *scan)
{
    char separator = peek(scan, 0);
    if (separator != '-' && separator != '/' && separator != '.')
        return '\0';
    scan->at++;
    return separator;
}

/* The rest of "2024-01-31" or "2024-Jan-31". */
static bool scan_date_after_year(struct scanner *scan, struct date_parts *parts)
{
    char separator = scan_date_separator(scan);
    return separator && (scan_short_int(scan, &parts->month) || scan_month_name(scan, parts)) &&
           scan_byte(scan, separator) && scan_short_int(scan, &parts->day);
}

/* The rest of "31/01/2024", "01/31/2024", "31. 1. 2024" or "31 Jan 2024". */
static bool scan_date_before_year(struct scanner *scan, struct date_parts *parts)
{
    struct scanner ahead = *scan;
    char separator = scan_date_separator(&ahead);
    scan_spaces(&ahead);
    if (separator && scan_short_int(&ahead, &parts->month)) {
        *scan = ahead;
        parts->year_last = true;
        if (!scan_byte(scan, separator))
            return false;
        scan_spaces(scan);
        return scan_last_year(scan, parts);
    }
    skip_ordinal_ending(scan);
    skip_punctuation(scan);
    if (!scan_month_name(scan, parts))
        return false;
    skip_punctuation(scan);
    return scan_last_year(scan, parts);
}

/*
 * The count of leading digits tells the notation: none for a month name, one or two for a day or month, eight
 * for "20240131", and otherwise a year.
 */
static bool scan_date(struct scanner *scan, struct date_parts *parts)
{
    if (is_letter(peek(scan, 0)) && scan_weekday_name(scan, parts))
        skip_punctuation(scan);
    int first;
    switch (scan_int(scan, 8, &first)) {
    case 0:
        return scan_date_from_month(scan, parts);
    case 1:
    case 2:
        parts->day = first;
        return scan_date_before_year(scan, parts);
    case 3:
        return false;
    case 8:
        parts->year = first / 10000;
        parts->month = first / 100 % 100;
        parts->day = first % 100;
        return true;
    default:
        parts->year = first;
        return scan_date_after_year(scan, parts) && !is_digit(peek(scan, 0));
    }
}

/* An era, or a remark on the offset as in "+0100 (CET)". */
static bool scan_ending(struct scanner *scan, struct date_parts *parts)
{
    if (at_end(scan))
        return true;
    scan_spaces(scan);
    if (parts->has_offset && peek(scan, 0) == '(')
        return memchr(scan->at, ')', bytes_left(scan)) == scan->end - 1;
    parts->before_christ = scan_word(scan, "bc");
    return (parts->before_christ || scan_word(scan, "ad")) && at_end(scan);
}

bool scan_after_date(struct scanner *scan, struct date_parts *parts)
{
    if (at_end(scan))
        return true;
    if (scan_byte(scan, 'T') || scan_byte(scan, 't'))
        return scan_time(scan, parts) && scan_ending(scan, parts);
    /* XML Schema gives dates an offset: "2024-01-31Z", "2024-01-31+01:00". */
    bool may_be_offset = bytes_left(scan) == 1 || (bytes_left(scan) == 6 && peek(scan, 3) == ':');
    if (may_be_offset && scan_zone(scan, parts))
        return at_end(scan);
    /* Only "20240131093015" has nothing between the two. */
    bool may_be_time = scan_byte(scan, ',') || bytes_left(scan) >= 6;
    may_be_time |= scan_spaces(scan);
    if (scan_word(scan, "at"))
        return scan_spaces(scan) && scan_time(scan, parts) && scan_ending(scan, parts);
    if (may_be_time && is_digit(peek(scan, 0)))
        return scan_time(scan, parts) && scan_ending(scan, parts);
    return !at_end(scan) && scan_ending(scan, parts);
}

/* `flatten` inlines the whole parser, so that the scanner stays in registers. */
__attribute__((flatten)) bool scan_date_and_time(struct scanner scan, struct date_parts *parts)
{
    parts->has_date = true;
    return scan_date(&scan, parts) && scan_after_date(&scan, parts);
}

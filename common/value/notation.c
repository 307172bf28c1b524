/* The notations of dates and times that need no pattern. Whether the fields make sense is judged later. */
#include "common/value/moment.h"
#include "common/value/number.h"

#include <math.h>

static const char *const months[] = { "january", "february", "march",     "april",   "may",      "june",
                                      "july",    "august",   "september", "october", "november", "december" };
static const char *const weekdays[] = { "monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday" };

/* Those of RFC 2822 mean other zones elsewhere (CST is also China's), so they need its kind of date. */
static const struct {
    const char *name;
    int hours;
    bool needs_month_name;
} abbreviations[] = {
    { "cet", 1, false }, { "cest", 2, false }, { "eet", 2, false }, { "eest", 3, false },
    { "est", -5, true }, { "edt", -4, true },  { "cst", -6, true }, { "cdt", -5, true },
    { "mst", -7, true }, { "mdt", -6, true },  { "pst", -8, true }, { "pdt", -7, true },
};

/* A name, or at least its first three letters; counts from 1, and gives 0 for none. */
static int scan_name(struct scan *scan, const char *const *names, size_t count)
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

bool scan_month_name(struct scan *scan, struct written *written)
{
    written->month = scan_name(scan, months, COUNT_OF(months));
    written->has_month_name = written->month != 0;
    return written->has_month_name;
}

bool scan_weekday_name(struct scan *scan, struct written *written)
{
    written->weekday = scan_name(scan, weekdays, COUNT_OF(weekdays));
    return written->weekday != 0;
}

bool scan_fraction_digits(struct scan *scan, struct written *written)
{
    /* PostgreSQL rounds to microseconds by way of a double. Up to 15 digits, this is the same double. */
    uint64_t digits = 0;
    size_t count = scan_digits_onto(scan, 15, &digits);
    written->micros = (int)rint((double)digits / (double)powers_of_ten[count] * MICROS_PER_SECOND);
    return count > 0;
}

bool scan_optional_fraction(struct scan *scan, struct written *written)
{
    if ((peek(scan, 0) != '.' && peek(scan, 0) != ',') || !is_digit(peek(scan, 1)))
        return true;
    scan->at++;
    return scan_fraction_digits(scan, written);
}

bool scan_am_pm(struct scan *scan, struct written *written)
{
    if (scan_word(scan, "am") || scan_word(scan, "a.m."))
        written->clock = CLOCK_AM;
    else if (scan_word(scan, "pm") || scan_word(scan, "p.m."))
        written->clock = CLOCK_PM;
    return written->clock != CLOCK_24_HOURS;
}

/* "+1", "+01", "+0130", "+01:30", "+01:30:15". */
static bool scan_signed_offset(struct scan *scan, int32_t *offset)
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

bool scan_offset(struct scan *scan, int32_t *offset)
{
    *offset = 0;
    if (scan_word(scan, "z"))
        return true;
    bool named = scan_word(scan, "utc") || scan_word(scan, "gmt") || scan_word(scan, "ut");
    return (named && peek(scan, 0) != '+' && peek(scan, 0) != '-') || scan_signed_offset(scan, offset);
}

static bool scan_abbreviation(struct scan *scan, struct written *written)
{
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        if ((written->has_month_name || !abbreviations[i].needs_month_name) &&
            scan_word(scan, abbreviations[i].name)) {
            written->offset = abbreviations[i].hours * 3600;
            return true;
        }
    }
    return false;
}

/* Stays where it is if there is none. */
bool scan_zone(struct scan *scan, struct written *written)
{
    struct scan ahead = *scan;
    written->has_offset = scan_offset(&ahead, &written->offset);
    if (written->has_offset)
        *scan = ahead;
    else
        written->has_offset = scan_abbreviation(scan, written);
    return written->has_offset;
}

/* "9:30", "09:30:15.25", "0930", "093015", and the "9" of "9 pm". */
static bool scan_clock(struct scan *scan, struct written *written, bool *hour_only)
{
    if (!scan_short_int(scan, &written->hour))
        return false;
    bool colons = scan_byte(scan, ':');
    *hour_only = !scan_two_digits(scan, &written->minute);
    if (*hour_only)
        return !colons;
    if (colons ? !scan_byte(scan, ':') : !is_digit(peek(scan, 0)))
        return true;
    return scan_two_digits(scan, &written->second) && scan_optional_fraction(scan, written);
}

static bool scan_time(struct scan *scan, struct written *written)
{
    bool hour_only;
    if (!scan_clock(scan, written, &hour_only))
        return false;
    written->has_time = true;
    scan_spaces(scan);
    if (scan_am_pm(scan, written))
        scan_spaces(scan);
    else if (hour_only)
        return false;
    if (!at_end(scan))
        scan_zone(scan, written);
    return true;
}

bool scan_time_alone(struct scan scan, struct written *written)
{
    scan_byte(&scan, 'T');
    return scan_time(&scan, written) && at_end(&scan);
}

/* Whatever may stand between the parts of "Wed., 31. Jan 2024" or "31-Jan-2024". */
static void skip_punctuation(struct scan *scan)
{
    scan_byte(scan, '.');
    if (!scan_byte(scan, ',') && !scan_byte(scan, '-'))
        scan_byte(scan, '/');
    scan_spaces(scan);
}

static void skip_ordinal_ending(struct scan *scan)
{
    if (!scan_word(scan, "st") && !scan_word(scan, "nd") && !scan_word(scan, "rd"))
        scan_word(scan, "th");
}

static bool scan_last_year(struct scan *scan, struct written *written)
{
    return scan_int(scan, 5, &written->year) == 4;
}

/* "January 31st, 2024". */
static bool scan_date_from_month(struct scan *scan, struct written *written)
{
    if (!scan_month_name(scan, written))
        return false;
    skip_punctuation(scan);
    if (!scan_short_int(scan, &written->day) || is_digit(peek(scan, 0)))
        return false;
    skip_ordinal_ending(scan);
    skip_punctuation(scan);
    return scan_last_year(scan, written);
}

static char scan_date_separator(struct scan *scan)
{
    char separator = peek(scan, 0);
    if (separator != '-' && separator != '/' && separator != '.')
        return '\0';
    scan->at++;
    return separator;
}

/* The rest of "2024-01-31" or "2024-Jan-31". */
static bool scan_date_after_year(struct scan *scan, struct written *written)
{
    char separator = scan_date_separator(scan);
    return separator && (scan_short_int(scan, &written->month) || scan_month_name(scan, written)) &&
           scan_byte(scan, separator) && scan_short_int(scan, &written->day);
}

/* The rest of "31/01/2024", "01/31/2024", "31. 1. 2024" or "31 Jan 2024". */
static bool scan_date_before_year(struct scan *scan, struct written *written)
{
    struct scan ahead = *scan;
    char separator = scan_date_separator(&ahead);
    scan_spaces(&ahead);
    if (separator && scan_short_int(&ahead, &written->month)) {
        *scan = ahead;
        written->year_last = true;
        if (!scan_byte(scan, separator))
            return false;
        scan_spaces(scan);
        return scan_last_year(scan, written);
    }
    skip_ordinal_ending(scan);
    skip_punctuation(scan);
    if (!scan_month_name(scan, written))
        return false;
    skip_punctuation(scan);
    return scan_last_year(scan, written);
}

static bool scan_date(struct scan *scan, struct written *written)
{
    if (is_letter(peek(scan, 0)) && scan_weekday_name(scan, written))
        skip_punctuation(scan);
    int first;
    switch (scan_int(scan, 8, &first)) {
    case 0:
        return scan_date_from_month(scan, written);
    case 1:
    case 2:
        written->day = first;
        return scan_date_before_year(scan, written);
    case 3:
        return false;
    case 8:
        written->year = first / 10000;
        written->month = first / 100 % 100;
        written->day = first % 100;
        return true;
    default:
        written->year = first;
        return scan_date_after_year(scan, written) && !is_digit(peek(scan, 0));
    }
}

/* An era, or a remark on the offset as in "+0100 (CET)". */
static bool scan_ending(struct scan *scan, struct written *written)
{
    if (at_end(scan))
        return true;
    scan_spaces(scan);
    if (written->has_offset && peek(scan, 0) == '(')
        return memchr(scan->at, ')', bytes_left(scan)) == scan->end - 1;
    written->before_christ = scan_word(scan, "bc");
    return (written->before_christ || scan_word(scan, "ad")) && at_end(scan);
}

bool scan_after_date(struct scan *scan, struct written *written)
{
    if (at_end(scan))
        return true;
    if (scan_byte(scan, 'T') || scan_byte(scan, 't'))
        return scan_time(scan, written) && scan_ending(scan, written);
    /* XML Schema gives dates an offset: "2024-01-31Z", "2024-01-31+01:00". */
    bool may_be_offset = bytes_left(scan) == 1 || (bytes_left(scan) == 6 && peek(scan, 3) == ':');
    if (may_be_offset && scan_zone(scan, written))
        return at_end(scan);
    /* Only "20240131093015" has nothing between the two. */
    bool may_be_time = scan_byte(scan, ',') || bytes_left(scan) >= 6;
    may_be_time |= scan_spaces(scan);
    if (scan_word(scan, "at"))
        return scan_spaces(scan) && scan_time(scan, written) && scan_ending(scan, written);
    if (may_be_time && is_digit(peek(scan, 0)))
        return scan_time(scan, written) && scan_ending(scan, written);
    return !at_end(scan) && scan_ending(scan, written);
}

/* Flattened, so that the cursor stays in registers. */
__attribute__((flatten)) bool scan_date_and_time(struct scan scan, struct written *written)
{
    written->has_date = true;
    return scan_date(&scan, written) && scan_after_date(&scan, written);
}

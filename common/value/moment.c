/* From the parts as they were written to a day and a time that exist. */
#include "common/value/moment.h"

#include "common/value/pattern.h"
#include "common/value/spelling.h"

static bool find_day(const struct date_parts *parts, int64_t *days)
{
    int year = parts->before_christ ? 1 - parts->year : parts->year, month = parts->month;
    if (parts->year < 1 || month < 1 || month > 12 || parts->day < 1)
        return false;
    *days = days_since_2000(year, month, parts->day);
    return parts->day <= days_in_month(year, month);
}

/* Like PostgreSQL, takes 24:00 and carries a leap second into the next minute. */
static bool find_time(const struct date_parts *parts, int64_t *micros)
{
    int hour = parts->hour;
    if (parts->clock != CLOCK_24_HOURS) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (parts->clock == CLOCK_PM ? 12 : 0);
    }
    *micros = (int64_t)(hour * 3600 + parts->minute * 60 + parts->second) * MICROS_PER_SECOND + parts->micros;
    return parts->minute < 60 && parts->second <= 60 && *micros <= MICROS_PER_DAY;
}

/*
 * For a date like "03/04/2024", decides which number is the month. `date_format` decides if it is set.
 * Otherwise a number above 12 must be the day, which is evidence for the whole column. Equal numbers need no
 * decision. Any other date is ambiguous.
 */
static enum value_result settle_order(struct conversion *conversion, struct date_parts *parts,
                                      unsigned *evidence)
{
    enum date_order order = spelling_of(conversion)->order;
    int first = parts->day, second = parts->month;
    if (order == ORDER_YMD || spelling_of(conversion)->pattern)
        return value_invalid(conversion, "does not match `date_format`");
    if (order == ORDER_OPEN && first != second && first && second) {
        if (first <= 12 && second <= 12)
            return value_ambiguous(conversion, "is ambiguous: the day or the month may come first; "
                                               "set `date_format` to \"DMY\" or \"MDY\"");
        order = first > 12 ? ORDER_DMY : ORDER_MDY;
        *evidence = order == ORDER_DMY ? EVIDENCE_DAY_FIRST : EVIDENCE_MONTH_FIRST;
    }
    if (order == ORDER_MDY) {
        parts->month = first;
        parts->day = second;
    }
    return VALUE_OK;
}

/* Spreadsheets count days from 1900. Five digits, as in "45322" or "45322.5", cover 1927 to 2173. */
static bool is_serial_number(struct text text)
{
    struct scanner scan = start_scan(text);
    return scan_int(&scan, 6, &(int){ 0 }) == 5 && (at_end(&scan) || *scan.at == '.' || *scan.at == ',');
}

/* Tries the pattern, and then the built-in notations, so that ISO dates pass whatever the pattern is. */
static enum value_result read_parts(struct conversion *conversion, struct text text, bool is_time,
                                    struct date_parts *parts)
{
    const char *pattern = spelling_of(conversion)->pattern;
    if (pattern && pattern_read(pattern, text, parts) && parts->has_date != is_time)
        return VALUE_OK;
    *parts = (struct date_parts){ 0 };
    struct scanner scan = start_scan(text);
    if (is_time)
        return scan_time_alone(scan, parts) ? VALUE_OK : value_invalid(conversion, "is not a time of day");
    if (scan_date_and_time(scan, parts))
        return VALUE_OK;
    if (pattern)
        return value_invalid(conversion, "does not match `date_format`");
    if (is_serial_number(text))
        return value_invalid(conversion, "is not a date, but may be a spreadsheet's serial number for one; "
                                         "export the cells formatted as dates, or set `date_format`");
    return value_invalid(conversion, "is not a date in a known notation with a four-digit year; "
                                     "set `date_format` to its pattern, such as \"DD/MM/YY\"");
}

/* Evidence is added only at the end, so that an invalid date does not count. */
static enum value_result resolve_date(struct conversion *conversion, struct date_parts *parts, int64_t *days)
{
    unsigned evidence = 0;
    enum value_result result = parts->year_last ? settle_order(conversion, parts, &evidence) : VALUE_OK;
    if (result != VALUE_OK)
        return result;
    if (!find_day(parts, days)) {
        const struct spelling *spelling = spelling_of(conversion);
        bool by_setting = spelling->pattern || (parts->year_last && spelling->order != ORDER_OPEN);
        return value_invalid(conversion, "is not a day in the calendar%s",
                             by_setting ? " when read by `date_format`" : "");
    }
    if (parts->weekday && parts->weekday != weekday_of(*days))
        return value_invalid(conversion, "names a weekday that the date does not fall on");
    conversion->evidence |= evidence;
    return VALUE_OK;
}

enum value_result moment_read(struct conversion *conversion, struct text text, bool is_time,
                              struct moment *moment)
{
    struct date_parts parts;
    enum value_result result = read_parts(conversion, text, is_time, &parts);
    if (result != VALUE_OK)
        return result;
    *moment = (struct moment){ .days = parts.epoch_days,
                               .offset = parts.offset,
                               .has_time = parts.has_time,
                               .has_offset = parts.has_offset };
    if (!find_time(&parts, &moment->micros))
        return value_invalid(conversion, "has a time of day that is out of range");
    return is_time || parts.is_unix_time ? VALUE_OK : resolve_date(conversion, &parts, &moment->days);
}

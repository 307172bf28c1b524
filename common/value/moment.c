/* From the fields as written to a day and a time that exist. */
#include "common/value/moment.h"

#include "common/value/pattern.h"
#include "common/value/spelling.h"

static bool find_day(const struct written *written, int64_t *days)
{
    int year = written->before_christ ? 1 - written->year : written->year, month = written->month;
    if (written->year < 1 || month < 1 || month > 12 || written->day < 1)
        return false;
    *days = days_since_2000(year, month, written->day);
    return written->day <= days_in_month(year, month);
}

/* Like PostgreSQL, takes 24:00 and carries a leap second into the next minute. */
static bool find_time(const struct written *written, int64_t *micros)
{
    int hour = written->hour;
    if (written->clock != CLOCK_24_HOURS) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (written->clock == CLOCK_PM ? 12 : 0);
    }
    *micros =
        (int64_t)(hour * 3600 + written->minute * 60 + written->second) * MICROS_PER_SECOND + written->micros;
    return written->minute < 60 && written->second <= 60 && *micros <= MICROS_PER_DAY;
}

/* Decides which of the two numbers before the year is the month. */
static enum value_result settle_order(struct conversion *conversion, struct written *written,
                                      unsigned *evidence)
{
    enum date_order order = spelling_of(conversion)->order;
    int first = written->day, second = written->month;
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
        written->month = first;
        written->day = second;
    }
    return VALUE_OK;
}

/* Five digits, as in "45322" or "45322.5", are the days from 1927 to 2173. */
static bool is_serial_number(struct text text)
{
    struct scan scan = start_scan(text);
    return scan_int(&scan, 6, &(int){ 0 }) == 5 && (at_end(&scan) || *scan.at == '.' || *scan.at == ',');
}

static enum value_result read_fields(struct conversion *conversion, struct text text, bool is_time,
                                     struct written *written)
{
    const char *pattern = spelling_of(conversion)->pattern;
    if (pattern && pattern_read(pattern, text, written) && written->has_date != is_time)
        return VALUE_OK;
    *written = (struct written){ 0 };
    struct scan scan = start_scan(text);
    if (is_time)
        return scan_time_alone(scan, written) ? VALUE_OK : value_invalid(conversion, "is not a time of day");
    if (scan_date_and_time(scan, written))
        return VALUE_OK;
    if (pattern)
        return value_invalid(conversion, "does not match `date_format`");
    if (is_serial_number(text))
        return value_invalid(conversion, "is not a date, but may be a spreadsheet's serial number for one; "
                                         "export the cells formatted as dates, or set `date_format`");
    return value_invalid(conversion, "is not a date in a known notation with a four-digit year; "
                                     "set `date_format` to its pattern, such as \"DD/MM/YY\"");
}

static enum value_result judge_date(struct conversion *conversion, struct written *written, int64_t *days)
{
    unsigned evidence = 0;
    enum value_result result = written->year_last ? settle_order(conversion, written, &evidence) : VALUE_OK;
    if (result != VALUE_OK)
        return result;
    if (!find_day(written, days)) {
        const struct spelling *spelling = spelling_of(conversion);
        bool by_setting = spelling->pattern || (written->year_last && spelling->order != ORDER_OPEN);
        return value_invalid(conversion, "is not a day in the calendar%s",
                             by_setting ? " when read by `date_format`" : "");
    }
    if (written->weekday && written->weekday != weekday_of(*days))
        return value_invalid(conversion, "names a weekday that the date does not fall on");
    conversion->evidence |= evidence;
    return VALUE_OK;
}

enum value_result moment_read(struct conversion *conversion, struct text text, bool is_time,
                              struct moment *moment)
{
    struct written written;
    enum value_result result = read_fields(conversion, text, is_time, &written);
    if (result != VALUE_OK)
        return result;
    *moment = (struct moment){ .days = written.epoch_days,
                               .offset = written.offset,
                               .has_time = written.has_time,
                               .has_offset = written.has_offset };
    if (!find_time(&written, &moment->micros))
        return value_invalid(conversion, "has a time of day that is out of range");
    return is_time || written.is_unix_time ? VALUE_OK : judge_date(conversion, &written, &moment->days);
}

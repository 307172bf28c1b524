/* Dates and times as people write them, read once for every such type. */
#pragma once

#include "common/value/calendar.h"
#include "common/value/scan.h"

/* The fields as they were written. */
struct written {
    int year, month, day, weekday; /* Monday is 1; 0 if there was none */
    int hour, minute, second, micros;
    int32_t offset; /* seconds east of UTC */
    enum { CLOCK_24_HOURS, CLOCK_AM, CLOCK_PM } clock;
    bool has_date, has_time, has_offset, before_christ;
    bool has_month_name;
    bool is_unix_time; /* the date is `epoch_days`, since the start of 2000 */
    int epoch_days;
    bool year_last; /* "03/04/2000": `day` and `month` are the first and second number, whatever they mean */
};

/* What they mean. */
struct moment {
    int64_t days;   /* since the start of 2000 */
    int64_t micros; /* since midnight, up to and including 24:00 */
    int32_t offset;
    bool has_time, has_offset;
};

/* Reads a time of day if `is_time`, else a date with or without one. Adds to the conversion's evidence. */
enum value_result moment_read(struct conversion *conversion, struct text text, bool is_time,
                              struct moment *moment);

/* The pieces of the notation, which patterns use too. On false the cursor may have moved. */
bool scan_month_name(struct scan *scan, struct written *written);
bool scan_weekday_name(struct scan *scan, struct written *written);
bool scan_fraction_digits(struct scan *scan, struct written *written);
bool scan_optional_fraction(struct scan *scan, struct written *written);
bool scan_am_pm(struct scan *scan, struct written *written);
bool scan_offset(struct scan *scan, int32_t *offset);
bool scan_zone(struct scan *scan, struct written *written);

/* Each takes all the rest of the text. */
bool scan_date_and_time(struct scan scan, struct written *written);
bool scan_after_date(struct scan *scan, struct written *written);
bool scan_time_alone(struct scan scan, struct written *written);

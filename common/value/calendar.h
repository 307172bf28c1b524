/* The proleptic Gregorian calendar, in which the year before 1 is 0. Days count from the start of 2000. */
#pragma once

#include "common/value/codecs.h"

enum { MICROS_PER_SECOND = 1000000, SECONDS_PER_DAY = 86400, UNIX_TIME_OF_2000 = 946684800 };
#define MICROS_PER_DAY ((int64_t)SECONDS_PER_DAY * MICROS_PER_SECOND)

static const int days_before_month[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };

static inline int days_in_month(int year, int month)
{
    bool has_leap_day = month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days_before_month[month] - days_before_month[month - 1] + has_leap_day;
}

static inline int64_t days_since_2000(int year, int month, int day)
{
    /* `last` is the latest year, counted from 2000, whose February is over. The 1 is the leap day of 2000. */
    int64_t last = year - 2000 - (month <= 2);
    int64_t leap_days = 1 + floor_divide(last, 4) - floor_divide(last, 100) + floor_divide(last, 400);
    return (int64_t)(year - 2000) * 365 + leap_days + days_before_month[month - 1] + day - 1;
}

/* From 1 for Monday to 7. */
static inline int weekday_of(int64_t days)
{
    int64_t since_monday = days + 5; /* 2000 began on a Saturday */
    return (int)(since_monday - floor_divide(since_monday, 7) * 7) + 1;
}

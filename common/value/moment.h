/*
 * Parses dates and times as people write them. All four date and time codecs start from this. There are three
 * steps:
 * 1. The text is cut into `struct date_parts`, by the column's `date_format` pattern (pattern.c), or else by
 *    the built-in notations (date_notation.c).
 * 2. moment.c decides whether the day or the month comes first, and checks that the day and the time exist.
 *    That gives a `struct moment`.
 * 3. datetime.c applies the time zone, and encodes the result for the column's type.
 */
#pragma once

#include "common/value/calendar.h"
#include "common/value/scan.h"

/* The parts as they were written, not yet checked. */
struct date_parts {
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

/* A valid day and time on a wall clock, with its offset from UTC if the text gave one. */
struct moment {
    int64_t days;   /* since the start of 2000 */
    int64_t micros; /* since midnight, up to and including 24:00 */
    int32_t offset;
    bool has_time, has_offset;
};

/* Reads a time of day if `is_time`, else a date with or without one. Adds to the conversion's evidence. */
enum value_result moment_read(struct conversion *conversion, struct text text, bool is_time,
                              struct moment *moment);

/* Pieces of the notation, which pattern.c uses too. On false the scanner may have moved. */
bool scan_month_name(struct scanner *scan, struct date_parts *parts);
bool scan_weekday_name(struct scanner *scan, struct date_parts *parts);
bool scan_fraction_digits(struct scanner *scan, struct date_parts *parts);
bool scan_optional_fraction(struct scanner *scan, struct date_parts *parts);
bool scan_am_pm(struct scanner *scan, struct date_parts *parts);
bool scan_offset(struct scanner *scan, int32_t *offset);
bool scan_zone(struct scanner *scan, struct date_parts *parts);

/* Each is true only if it matches all the rest of the text. */
bool scan_date_and_time(struct scanner scan, struct date_parts *parts);
bool scan_after_date(struct scanner *scan, struct date_parts *parts);
bool scan_time_alone(struct scanner scan, struct date_parts *parts);

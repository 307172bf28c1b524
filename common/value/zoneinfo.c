#include "common/value/zoneinfo.h"

#include "common/base/files.h"
#include "common/value/calendar.h"
#include "common/value/scan.h"

enum { HEADER_SIZE = 44, TYPE_SIZE = 6, MAX_FILE_SIZE = 1 << 16, HOUR = 3600 };

/* The header and the arrays after it. A file has two: with times of 4 bytes, then of 8. */
struct section {
    size_t time_count, type_count;
    const char *times, *type_of_time, *types;
};

/* A yearly change of the clocks, "on the last Sunday of March at 02:00". */
struct clock_change {
    int month, week, weekday; /* week 5 is the last; Sunday is 0 */
    int32_t time, offset_before, offset_after;
};

static bool scan_section(struct scanner *scan, size_t time_size, struct section *section)
{
    if (bytes_left(scan) < HEADER_SIZE || memcmp(scan->at, "TZif", 4) != 0)
        return false;
    const char *counts = scan->at + 20;
    uint64_t flag_count = (uint64_t)load_u32(counts) + load_u32(counts + 4);
    uint64_t leap_seconds = load_u32(counts + 8), times = load_u32(counts + 12),
             types = load_u32(counts + 16);
    uint64_t size =
        HEADER_SIZE + times * (time_size + 1) + types * TYPE_SIZE + load_u32(counts + 20) + flag_count;
    if (leap_seconds || !types || size > bytes_left(scan))
        return false;
    *section = (struct section){ .time_count = times, .type_count = types, .times = scan->at + HEADER_SIZE };
    section->type_of_time = section->times + times * time_size;
    section->types = section->type_of_time + times;
    scan->at += size;
    return true;
}

static bool add_listed(struct zone *zone, const struct section *section)
{
    zone->first_offset = (int32_t)load_u32(section->types);
    for (size_t i = 0; i < section->time_count; i++) {
        size_t type = (uint8_t)section->type_of_time[i];
        if (type >= section->type_count)
            return false;
        struct transition next = { .at = (int64_t)(load_u64(section->times + i * 8) - UNIX_TIME_OF_2000),
                                   .offset = (int32_t)load_u32(section->types + type * TYPE_SIZE) };
        *APPEND(zone->transitions, zone->count) = next;
    }
    return true;
}

/* "CET" or "<+03>". */
static void skip_abbreviation(struct scanner *scan)
{
    bool quoted = scan_byte(scan, '<');
    while (!at_end(scan) && (quoted ? !scan_byte(scan, '>') : is_letter(*scan->at)))
        scan->at++;
}

/* "-1", "26", "2:45". */
static bool scan_duration(struct scanner *scan, int32_t *seconds)
{
    int sign = !scan_byte(scan, '+') && scan_byte(scan, '-') ? -1 : 1, hours, minutes = 0;
    if (!scan_int(scan, 3, &hours) || (scan_byte(scan, ':') && !scan_two_digits(scan, &minutes)))
        return false;
    *seconds = sign * (hours * HOUR + minutes * 60);
    return true;
}

/* ",M3.5.0/3". */
static bool scan_change(struct scanner *scan, struct clock_change *change)
{
    change->time = 2 * HOUR;
    return scan_string(scan, ",M") && scan_short_int(scan, &change->month) && change->month >= 1 &&
           change->month <= 12 && scan_byte(scan, '.') && scan_int(scan, 1, &change->week) &&
           scan_byte(scan, '.') && scan_int(scan, 1, &change->weekday) &&
           (!scan_byte(scan, '/') || scan_duration(scan, &change->time));
}

static void add_change(struct zone *zone, const struct clock_change *change, int year)
{
    int64_t first = days_since_2000(year, change->month, 1);
    int day = (change->weekday - weekday_of(first) + 7) % 7 + (change->week - 1) * 7;
    if (day >= days_in_month(year, change->month))
        day -= 7;
    struct transition next = { (first + day) * SECONDS_PER_DAY + change->time - change->offset_before,
                               change->offset_after };
    if (!zone->count || next.at > zone->transitions[zone->count - 1].at)
        *APPEND(zone->transitions, zone->count) = next;
}

/*
 * The file's last line is a POSIX TZ string with the rule for the years after the listed transitions, as in
 * "CET-1CEST,M3.5.0,M10.5.0/3". This turns it into further transitions. Its offsets count west of UTC.
 */
static bool add_yearly(struct zone *zone, struct scanner *scan)
{
    int32_t standard, summer;
    skip_abbreviation(scan);
    if (!scan_duration(scan, &standard) || scan_byte(scan, '\n'))
        return at_end(scan);
    skip_abbreviation(scan);
    if (!scan_duration(scan, &summer))
        summer = standard - HOUR;
    struct clock_change changes[] = { { .offset_before = -standard, .offset_after = -summer },
                                      { .offset_before = -summer, .offset_after = -standard } };
    if (!scan_change(scan, &changes[0]) || !scan_change(scan, &changes[1]))
        return false;
    bool southern = changes[0].month > changes[1].month;
    for (int year = 1970; year <= ZONEINFO_LAST_YEAR; year++) {
        add_change(zone, &changes[southern], year);
        add_change(zone, &changes[!southern], year);
    }
    return true;
}

bool zoneinfo_read(const char *name, struct zone *zone)
{
    /* Refuses paths that leave the folder, and "localtime", which differs between machines. */
    if (!is_upper(name[0]) || strchr(name, '.'))
        return false;
    const char *folder = getenv_nonempty("TZDIR") ?: "/usr/share/zoneinfo";
    CLEANUP(freep) char *path = string_format("%s/%s", folder, name);
    CLEANUP(fclosep) FILE *file = fopen(path, "re");
    if (!file)
        return false;
    CLEANUP(freep) char *content = allocate(MAX_FILE_SIZE, 1);
    struct scanner scan = start_scan((struct text){ content, fread(content, 1, MAX_FILE_SIZE, file) });
    struct section section;
    return scan_section(&scan, 4, &section) && scan_section(&scan, 8, &section) &&
           add_listed(zone, &section) && scan_byte(&scan, '\n') && add_yearly(zone, &scan);
}

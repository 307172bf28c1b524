#include "common/value/zone.h"

#include "common/value/moment.h"
#include "common/value/zoneinfo.h"

#include <sys/param.h>

bool zone_load(struct zone *zone, const char *name, struct error *err)
{
    struct scanner scan = start_scan(text_of(name));
    if ((scan_offset(&scan, &zone->first_offset) && at_end(&scan)) || zoneinfo_read(name, zone))
        return true;
    return fail(err, ERROR_CONFIG,
                "unknown `timezone` \"%s\"; use an offset such as \"+01:00\", or a name such as "
                "\"Europe/Berlin\" with the package tzdata installed",
                name);
}

void zone_free(struct zone *zone)
{
    free(zone->transitions);
    *zone = (struct zone){ 0 };
}

int32_t zone_offset_at(const struct zone *zone, int64_t instant)
{
    /* The calendar repeats every 400 years, so an instant past the table maps to one in its last 400. */
    int64_t cycle = days_since_2000(2400, 1, 1) * SECONDS_PER_DAY;
    int64_t table_end = days_since_2000(ZONEINFO_LAST_YEAR, 1, 1) * SECONDS_PER_DAY;
    if (instant > table_end)
        instant = table_end - cycle + (instant - table_end) % cycle;
    /* A binary search for the count of transitions up to the instant. */
    size_t passed = 0;
    for (size_t left = zone->count; left;) {
        size_t half = left / 2;
        bool is_passed = zone->transitions[passed + half].at <= instant;
        passed += is_passed ? left - half : 0;
        left = half;
    }
    return passed ? zone->transitions[passed - 1].offset : zone->first_offset;
}

enum local_time zone_offset_of_local(const struct zone *zone, int64_t local, int32_t *offset)
{
    *offset = zone->first_offset;
    if (!zone->count)
        return LOCAL_TIME_UNIQUE;
    /*
     * Offsets are less than a day, and no zone has changed twice within two days. So the offsets of a day
     * before and a day after are the only candidates. A candidate fits if it is in force at the instant that
     * it gives. Both fit a repeated time, and neither fits a skipped one.
     */
    int32_t before = zone_offset_at(zone, local - SECONDS_PER_DAY);
    int32_t after = zone_offset_at(zone, local + SECONDS_PER_DAY);
    *offset = MIN(before, after);
    if (before == after)
        return LOCAL_TIME_UNIQUE;
    bool fits_before = zone_offset_at(zone, local - before) == before;
    bool fits_after = zone_offset_at(zone, local - after) == after;
    if (fits_before == fits_after)
        return fits_before ? LOCAL_TIME_REPEATED : LOCAL_TIME_SKIPPED;
    *offset = fits_before ? before : after;
    return LOCAL_TIME_UNIQUE;
}

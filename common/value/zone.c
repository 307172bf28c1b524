/* ICU is asked once for a zone's transitions; after that a look-up is a search in a table that never changes.
 */
#include "common/value/zone.h"

#include "common/value/moment.h"

#include <sys/param.h>
#include <unicode/ucal.h>
#include <unicode/ustring.h>

/* The calendar repeats every 400 years, and with it a zone's last rule. The table ends in 2500. */
static const int64_t cycle = (int64_t)DAYS_IN_400_YEARS * SECONDS_PER_DAY, table_end = cycle + cycle / 4;

DEFINE_CLEANUP(UCalendar *, ucal_close)

static int32_t current_offset(const UCalendar *calendar, UErrorCode *status)
{
    return (ucal_get(calendar, UCAL_ZONE_OFFSET, status) + ucal_get(calendar, UCAL_DST_OFFSET, status)) /
           1000;
}

static void copy_transitions(struct zone *zone, UCalendar *calendar, UErrorCode *status)
{
    UDate millis = -1e13; /* the 17th century, before any zone's first transition */
    ucal_setMillis(calendar, millis, status);
    zone->first_offset = current_offset(calendar, status);
    while (ucal_getTimeZoneTransitionDate(calendar, UCAL_TZ_TRANSITION_NEXT, &millis, status)) {
        ucal_setMillis(calendar, millis, status);
        struct transition next = { (int64_t)(millis / 1000) - UNIX_TIME_OF_2000,
                                   current_offset(calendar, status) };
        *APPEND(zone->transitions, zone->count) = next;
        if (next.at > table_end + SECONDS_PER_DAY)
            break;
    }
}

static bool load_named(struct zone *zone, const char *name)
{
    UErrorCode status = U_ZERO_ERROR;
    UChar id[64], canonical[COUNT_OF(id)];
    int32_t length = 0;
    UBool is_known = false;
    u_strFromUTF8(id, COUNT_OF(id), &length, name, -1, &status);
    ucal_getCanonicalTimeZoneID(id, length, canonical, COUNT_OF(canonical), &is_known, &status);
    if (U_FAILURE(status) || !is_known)
        return false;
    CLEANUP(ucal_closep) UCalendar *calendar = ucal_open(id, length, "", UCAL_GREGORIAN, &status);
    if (U_SUCCESS(status))
        copy_transitions(zone, calendar, &status);
    return U_SUCCESS(status);
}

bool zone_load(struct zone *zone, const char *name, struct error *err)
{
    struct scan scan = start_scan(text_of(name));
    if (scan_offset(&scan, &zone->first_offset) && at_end(&scan))
        return true;
    /* ICU knows some abbreviations, but its BST is in Bangladesh, and CET may or may not mean summer time
     * too. */
    if (strlen(name) > 3 && load_named(zone, name))
        return true;
    return fail(
        err, ERROR_CONFIG,
        "unknown `timezone` \"%s\"; use a name such as \"Europe/Berlin\" or an offset such as \"+01:00\"",
        name);
}

void zone_free(struct zone *zone)
{
    free(zone->transitions);
    *zone = (struct zone){ 0 };
}

int32_t zone_offset_at(const struct zone *zone, int64_t instant)
{
    if (instant > table_end)
        instant = table_end - cycle + (instant - table_end) % cycle;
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
    /* No offset reaches a day, and no zone has changed twice within two. */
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

/* date, time, timestamp and timestamptz: days or microseconds, counted from the start of 2000. */
#include "common/value/moment.h"
#include "common/value/number.h"
#include "common/value/spelling.h"

/* PostgreSQL's range: from 4714-11-24 BC, to the end of 5874897 for dates and of 294276 for timestamps. */
enum { FIRST_DAY = -2451545, END_OF_DATES = 2145031949, END_OF_TIMESTAMPS = 106751983 };
enum { MAX_PRECISION = 6 };

/* 1 for "infinity", -1 for "-infinity", else 0. */
static int read_infinity(struct text text)
{
    struct scanner scan = start_scan(text);
    int sign = !scan_byte(&scan, '+') && scan_byte(&scan, '-') ? -1 : 1;
    return scan_word(&scan, "infinity") && at_end(&scan) ? sign : 0;
}

/* Half away from zero, so that before 2000 a half goes to the earlier time, as in PostgreSQL. */
static int64_t round_to_precision(int64_t micros, int32_t precision)
{
    if (precision < 0 || precision >= MAX_PRECISION)
        return micros;
    int64_t unit = (int64_t)powers_of_ten[MAX_PRECISION - precision];
    return (micros + (micros < 0 ? -unit : unit) / 2) / unit * unit;
}

static int64_t whole_seconds(const struct moment *moment)
{
    return moment->days * SECONDS_PER_DAY + moment->micros / MICROS_PER_SECOND;
}

static void add_seconds(struct moment *moment, int32_t seconds)
{
    moment->micros += (int64_t)seconds * MICROS_PER_SECOND;
}

/*
 * If the text gave an offset, converts to the wall clock of `zone`. `micros` may then fall outside its day.
 */
static void move_to_zone(struct moment *moment, const struct zone *zone)
{
    if (moment->has_offset)
        add_seconds(moment, zone_offset_at(zone, whole_seconds(moment) - moment->offset) - moment->offset);
}

/* Converts to UTC by the offset in the text, else by `timezone`. */
static enum value_result move_to_utc(struct conversion *conversion, struct moment *moment)
{
    enum local_time kind = LOCAL_TIME_UNIQUE;
    if (!moment->has_offset)
        kind = zone_offset_of_local(&spelling_of(conversion)->zone, whole_seconds(moment), &moment->offset);
    /* A date without a time is accepted even where a change of the clocks skips or repeats its midnight. */
    if (moment->has_time && kind == LOCAL_TIME_SKIPPED)
        return value_invalid(conversion, "does not exist in `timezone`: the clocks went forward past it");
    if (moment->has_time && kind == LOCAL_TIME_REPEATED)
        return value_ambiguous(conversion, "is ambiguous: the clocks went back and showed it twice; "
                                           "give it an offset, or set `timezone` to a fixed one");
    add_seconds(moment, -moment->offset);
    return VALUE_OK;
}

static enum value_result add_timestamp(struct conversion *conversion, const struct moment *moment,
                                       struct buffer *out)
{
    /* The days first, with a margin for offsets, so that the product cannot overflow. */
    if (moment->days >= FIRST_DAY - 2 && moment->days <= END_OF_TIMESTAMPS + 2) {
        int64_t micros =
            round_to_precision(moment->days * MICROS_PER_DAY + moment->micros, conversion->typmod);
        if (micros >= FIRST_DAY * MICROS_PER_DAY && micros < END_OF_TIMESTAMPS * MICROS_PER_DAY) {
            buffer_add_u64(out, (uint64_t)micros);
            return VALUE_OK;
        }
    }
    return value_invalid(conversion, "is out of range for a timestamp");
}

static enum value_result encode_any_timestamp(struct conversion *conversion, struct text text, bool in_utc,
                                              struct buffer *out)
{
    int infinity = read_infinity(text);
    if (infinity) {
        buffer_add_u64(out, (uint64_t)(infinity > 0 ? INT64_MAX : INT64_MIN));
        return VALUE_OK;
    }
    struct moment moment;
    enum value_result result = moment_read(conversion, text, false, &moment);
    if (result != VALUE_OK)
        return result;
    if (in_utc)
        result = move_to_utc(conversion, &moment);
    else
        move_to_zone(&moment, &spelling_of(conversion)->zone);
    return result == VALUE_OK ? add_timestamp(conversion, &moment, out) : result;
}

enum value_result encode_timestamp(struct conversion *conversion, struct text text, struct buffer *out)
{
    return encode_any_timestamp(conversion, text, false, out);
}

enum value_result encode_timestamptz(struct conversion *conversion, struct text text, struct buffer *out)
{
    return encode_any_timestamp(conversion, text, true, out);
}

enum value_result encode_date(struct conversion *conversion, struct text text, struct buffer *out)
{
    int infinity = read_infinity(text);
    if (infinity) {
        buffer_add_u32(out, (uint32_t)(infinity > 0 ? INT32_MAX : INT32_MIN));
        return VALUE_OK;
    }
    struct moment moment;
    enum value_result result = moment_read(conversion, text, false, &moment);
    if (result != VALUE_OK)
        return result;
    if (moment.micros == MICROS_PER_DAY) /* "24:00" ends one day and starts the next */
        return value_invalid(conversion,
                             "is the end of a day, not a date; `extract` can take the date alone");
    if (moment.micros)
        move_to_zone(&moment, &spelling_of(conversion)->zone);
    if (moment.micros % MICROS_PER_DAY)
        return value_invalid(conversion, "has a time of day, which a date column would lose; "
                                         "`extract` can take the date alone");
    int64_t days = moment.days + moment.micros / MICROS_PER_DAY;
    if (days < FIRST_DAY || days >= END_OF_DATES)
        return value_invalid(conversion, "is out of range for a date");
    buffer_add_u32(out, (uint32_t)days);
    return VALUE_OK;
}

enum value_result encode_time(struct conversion *conversion, struct text text, struct buffer *out)
{
    struct moment moment;
    enum value_result result = moment_read(conversion, text, true, &moment);
    if (result != VALUE_OK)
        return result;
    const struct zone *zone = &spelling_of(conversion)->zone;
    if (moment.has_offset && (zone->count || zone->first_offset != moment.offset))
        return value_invalid(conversion,
                             "has an offset that differs from `timezone`, which a time column would lose");
    buffer_add_u64(out, (uint64_t)round_to_precision(moment.micros, conversion->typmod));
    return VALUE_OK;
}

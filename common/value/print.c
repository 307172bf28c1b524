#include "common/value/print.h"

#include "common/value/calendar.h"

#include <stdio.h>
#include <time.h>

static int64_t integer_of(struct text bytes)
{
    return bytes.length == 2   ? (int16_t)load_u16(bytes.data)
           : bytes.length == 4 ? (int32_t)load_u32(bytes.data)
                               : (int64_t)load_u64(bytes.data);
}

static void print_integer(struct text bytes, struct buffer *out)
{
    buffer_printf(out, "%lld", (long long)integer_of(bytes));
}

static void print_boolean(struct text bytes, struct buffer *out)
{
    buffer_add_byte(out, bytes.data[0] ? 't' : 'f');
}

static void print_float(struct text bytes, struct buffer *out)
{
    union {
        uint32_t bits;
        float value;
    } single = { load_u32(bytes.data) };
    union {
        uint64_t bits;
        double value;
    } wide = { bytes.length == 8 ? load_u64(bytes.data) : 0 };
    char text[32];
    /* The fewest digits that read back as the same value. */
    for (int digits = bytes.length == 8 ? 15 : 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, bytes.length == 8 ? wide.value : single.value);
        if (bytes.length == 8 ? strtod(text, NULL) == wide.value : strtof(text, NULL) == single.value)
            break;
    }
    buffer_add_text(out, text_of(text));
}

/*
 * Prints every limb from the units or above down to the scale, then cuts the excess decimals. See numeric.c.
 */
static void print_numeric(struct text bytes, struct buffer *out)
{
    int count = load_u16(bytes.data), weight = (int16_t)load_u16(bytes.data + 2),
        scale = load_u16(bytes.data + 6);
    if (load_u16(bytes.data + 4))
        buffer_add_byte(out, '-');
    int first = weight < 0 ? 0 : weight;
    for (int power = first; power >= -(scale + 3) / 4; power--) {
        int place = weight - power,
            limb = place >= 0 && place < count ? load_u16(bytes.data + 8 + 2 * (size_t)place) : 0;
        buffer_printf(out, power == first ? "%d" : power == -1 ? ".%04d" : "%04d", limb);
    }
    out->length -= (size_t)(4 - scale % 4) % 4;
}

static void print_time(int64_t micros, struct buffer *out)
{
    int seconds = (int)(micros / MICROS_PER_SECOND);
    buffer_printf(out, "%02d:%02d:%02d.%06d", seconds / 3600, seconds / 60 % 60, seconds % 60,
                  (int)(micros % MICROS_PER_SECOND));
    while (out->data[out->length - 1] == '0')
        out->length--;
    out->length -= out->data[out->length - 1] == '.';
}

static void print_time_of_day(struct text bytes, struct buffer *out)
{
    print_time(integer_of(bytes), out);
}

/* A date has 4 bytes and counts days; a timestamp has 8 and counts microseconds. */
static void print_moment(struct text bytes, const char *zone, struct buffer *out)
{
    int64_t value = integer_of(bytes), most = bytes.length == 4 ? INT32_MAX : INT64_MAX;
    if (value == most || value == -most - 1) {
        buffer_printf(out, value < 0 ? "-infinity" : "infinity");
        return;
    }
    int64_t days = bytes.length == 4 ? value : floor_divide(value, MICROS_PER_DAY);
    struct tm date;
    gmtime_r(&(time_t){ days * SECONDS_PER_DAY + UNIX_TIME_OF_2000 }, &date);
    int year = date.tm_year + 1900;
    buffer_printf(out, "%04d-%02d-%02d%s", year > 0 ? year : 1 - year, date.tm_mon + 1, date.tm_mday,
                  bytes.length == 4 ? "" : " ");
    if (bytes.length != 4)
        print_time(value - days * MICROS_PER_DAY, out);
    buffer_printf(out, "%s%s", zone, year > 0 ? "" : " BC");
}

static void print_local_moment(struct text bytes, struct buffer *out)
{
    print_moment(bytes, "", out);
}

static void print_instant(struct text bytes, struct buffer *out)
{
    print_moment(bytes, "+00", out);
}

bool value_print(const struct codec *codec, struct text bytes, struct buffer *out)
{
    static const struct {
        uint32_t oid;
        void (*print)(struct text bytes, struct buffer *out);
    } printers[] = {
        { 16, print_boolean },        { 20, print_integer },       { 21, print_integer },
        { 23, print_integer },        { 700, print_float },        { 701, print_float },
        { 1082, print_local_moment }, { 1083, print_time_of_day }, { 1114, print_local_moment },
        { 1184, print_instant },      { 1700, print_numeric },
    };
    for (size_t i = 0; i < COUNT_OF(printers); i++) {
        if (printers[i].oid == codec->oid) {
            printers[i].print(bytes, out);
            return true;
        }
    }
    return false;
}

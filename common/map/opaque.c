#include "common/map/opaque.h"

#include <ctype.h>

/* Whether three numbers that start with a short one, such as 03/04/05, begin at `at`. */
static bool is_local_date(struct text text, size_t at)
{
    if (at && (isalnum((uint8_t)text.data[at - 1]) || strchr("-+:./", text.data[at - 1])))
        return false;
    for (int part = 0; part < 2; part++) {
        size_t start = at;
        while (at < text.length && isdigit((uint8_t)text.data[at]))
            at++;
        if (at == start || at - start > 2 || at + 1 >= text.length || !strchr("./-", text.data[at++]))
            return false;
    }
    return isdigit((uint8_t)text.data[at]);
}

static enum value_result encode_dated(struct conversion *conversion, struct text text, struct buffer *out)
{
    for (size_t at = 0; at < text.length; at++)
        if (is_local_date(text, at)) {
            snprintf(conversion->reason, sizeof conversion->reason,
                     "has a date that does not start with its year; in a range or array, write 2024-01-31");
            return VALUE_INVALID;
        }
    return codec_text.encode(conversion, text, out);
}

static bool is_one_of(const struct table_column *column, const char *const *starts)
{
    while (*starts && strncmp(column->bare_type, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

const struct codec *opaque_codec(const struct table_column *column)
{
    static const struct codec dated = { OID_TEXT, OID_TEXT_ARRAY, BYTES_DIFFER, true, encode_dated };
    static const char *const with_dates[] = { "date", "timestamp", "tsrange", "tsmultirange", "tstz", NULL };
    /* PostgreSQL's own reading of money takes "4,20" for 420. */
    return column->type_oid == OID_MONEY   ? codec_for(OID_NUMERIC)
           : is_one_of(column, with_dates) ? &dated
                                           : &codec_text;
}

bool opaque_has_zone(const struct table_column *column)
{
    return is_one_of(
        column, (const char *const[]){ "tstz", "timestamp with time zone", "time with time zone", NULL });
}

/* Which codec serves which type. */
#include "common/value/codecs.h"

#include <stdio.h>

/* The OIDs of built-in types are the same in every PostgreSQL. */
const struct codec codec_text = { 25, 1009, BYTES_EQUAL, true, encode_text };

static const struct codec codecs[] = {
    { 1043, 1015, BYTES_EQUAL, true, encode_varchar },
    { 1042, 1014, BYTES_EQUAL_WITH_TYPMOD, true, encode_bpchar },
    { 16, 1000, BYTES_EQUAL, false, encode_bool },
    { 21, 1005, BYTES_EQUAL, false, encode_int2 },
    { 23, 1007, BYTES_EQUAL, false, encode_int4 },
    { 20, 1016, BYTES_EQUAL, false, encode_int8 },
    { 1700, 1231, BYTES_EQUAL_WITH_TYPMOD, false, encode_numeric },
    { 700, 1021, BYTES_DIFFER, false, encode_float4 }, /* -0 = 0 */
    { 701, 1022, BYTES_DIFFER, false, encode_float8 },
    { 1082, 1182, BYTES_EQUAL, false, encode_date },
    { 1083, 1183, BYTES_EQUAL, false, encode_time },
    { 1114, 1115, BYTES_EQUAL, false, encode_timestamp },
    { 1184, 1185, BYTES_EQUAL, false, encode_timestamptz },
    { 2950, 2951, BYTES_EQUAL, false, encode_uuid },
    { 114, 199, BYTES_DIFFER, false, encode_json },
    { 3802, 3807, BYTES_DIFFER, false, encode_jsonb }, /* 1.0 = 1 */
};

const struct codec *codec_for(uint32_t type_oid)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (codecs[i].oid == type_oid)
            return &codecs[i];
    return type_oid == codec_text.oid ? &codec_text : NULL;
}

static bool reads_integers(const struct codec *codec)
{
    return codec->encode == encode_int2 || codec->encode == encode_int4 || codec->encode == encode_int8;
}

bool codec_reads_numbers(const struct codec *codec)
{
    return reads_integers(codec) || codec->encode == encode_numeric || codec->encode == encode_float4 ||
           codec->encode == encode_float8;
}

bool codec_drops_thousandths(const struct codec *codec, int32_t typmod)
{
    return reads_integers(codec) ||
           (codec->encode == encode_numeric && typmod >= TYPMOD_HEADER && numeric_scale(typmod) < 3);
}

enum value_result value_invalid(struct conversion *conversion, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(conversion->reason, sizeof conversion->reason, format, arguments);
    va_end(arguments);
    return VALUE_INVALID;
}

/* Copies where value_invalid formats, for speed: most of a column's values may be ambiguous at first. */
enum value_result value_ambiguous(struct conversion *conversion, const char *reason)
{
    size_t length = strnlen(reason, sizeof conversion->reason - 1);
    *(char *)mempcpy(conversion->reason, reason, length) = '\0';
    return VALUE_AMBIGUOUS;
}

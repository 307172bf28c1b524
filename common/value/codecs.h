/* What the files of this folder share: each type's encoder, and the ways to refuse a value. */
#pragma once

#include "common/value/value.h"

typedef enum value_result encoder(struct conversion *conversion, struct text text, struct buffer *out);

encoder encode_text, encode_varchar, encode_bpchar;
encoder encode_int2, encode_int4, encode_int8, encode_numeric, encode_float4, encode_float8;
encoder encode_date, encode_time, encode_timestamp, encode_timestamptz;
encoder encode_bool, encode_uuid, encode_json, encode_jsonb;

/* The typmods of varchar, bpchar and numeric count the four bytes of a length word. */
enum { TYPMOD_HEADER = 4 };

/* The decimals that a numeric with a typmod keeps; it may be negative. */
int64_t numeric_scale(int32_t typmod);

/* Each sets the reason and returns the result of its name. */
enum value_result value_invalid(struct conversion *conversion, const char *format, ...) PRINTF(2, 3)
    __attribute__((cold));
enum value_result value_ambiguous(struct conversion *conversion, const char *reason);

/* VALUE_OK if PostgreSQL can store these bytes as text: UTF-8 without NUL. */
enum value_result check_text(struct conversion *conversion, struct text text);

/* Rounds towards minus infinity; `divisor` is positive. */
static inline int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

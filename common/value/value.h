/* Turns a feed's text into exactly the bytes that PostgreSQL would send for the stored value. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct spelling;

/* What a value has shown of its column's conventions; or-ed together over a file. */
enum evidence {
    EVIDENCE_DECIMAL_POINT = 1 << 0,
    EVIDENCE_DECIMAL_COMMA = 1 << 1,
    EVIDENCE_DAY_FIRST = 1 << 2,
    EVIDENCE_MONTH_FIRST = 1 << 3,
};

enum value_result {
    VALUE_OK,
    VALUE_INVALID,
    VALUE_AMBIGUOUS, /* it has two readings, and the spelling does not say which */
};

/* One column's converter. It is used by one thread at a time. */
struct conversion {
    int32_t typmod;            /* pg_attribute.atttypmod; -1 for none */
    bool counts_bytes;         /* a text's length is in bytes, not characters */
    struct spelling *spelling; /* only read, so it may be shared; NULL is the same as no settings */
    unsigned evidence;
    bool saw_groups;      /* a value had points or commas that can only separate thousands */
    struct text currency; /* the last one that stood beside a number, within that value's text */
    /* Set unless VALUE_OK. It follows the value in a message ("is not a number") and does not quote it. */
    char reason[160];
};

struct codec {
    uint32_t oid, array_oid;
    /* Equal values have equal bytes: always, or (numeric, bpchar) only in a column with a typmod. */
    enum { BYTES_DIFFER, BYTES_EQUAL, BYTES_EQUAL_WITH_TYPMOD } equality;
    bool is_text; /* a value of only blanks is a value, and is not trimmed */
    /* Appends the binary form, with no length before it. `text` is not empty, unless `is_text`. */
    enum value_result (*encode)(struct conversion *conversion, struct text text, struct buffer *out);
};

/* NULL for a type that only PostgreSQL can read. Such a value travels as `codec_text`. */
const struct codec *codec_for(uint32_t type_oid);
extern const struct codec codec_text;

/* Whether it is the codec of an integer, numeric or floating-point type. */
bool codec_reads_numbers(const struct codec *codec);

/* Whether it is an integer's, or a numeric's whose typmod leaves fewer than three decimals. */
bool codec_drops_thousandths(const struct codec *codec, int32_t typmod);

/* From the settings of the same names, each of which may be NULL. A wrong one is an ERROR_CONFIG. */
struct spelling *spelling_new(const char *decimal, const char *date_format, const char *timezone,
                              struct error *err);
void spelling_free(struct spelling *spelling);

/* False if its time zone has ever changed its clocks. */
bool spelling_fixed_offset(const struct spelling *spelling, int32_t *seconds_east);

/*
 * The `decimal` and `date_format` settings that one-sided evidence amounts to, else NULL. Every value that
 * was VALUE_OK while the evidence was gathered gives the same bytes under them.
 */
const char *evidence_decimal(unsigned evidence);
const char *evidence_date_format(unsigned evidence);

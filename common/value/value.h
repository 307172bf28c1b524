/*
 * Turns a feed's text into exactly the bytes that PostgreSQL would send for the stored value, in its binary
 * format. The bytes go to COPY as they are, and comparing them with a scan of the table finds the unchanged
 * rows.
 *
 * A codec does this for one type. A spelling is the settings `decimal`, `date_format` and `timezone`. A
 * conversion is the working state for one column.
 *
 * Without those settings, "1,234" and "03/04/2024" each have two readings, and a codec never guesses: it
 * gives VALUE_AMBIGUOUS. Values with one reading, such as "1,5" and "31/01/2024", leave evidence in the
 * conversion. Once the whole feed has been read, the caller turns that evidence into settings
 * (evidence_decimal and evidence_date_format) and converts the ambiguous values again.
 *
 * To add a type, write its encoder, declare it in codecs.h, and add a row to the table in value.c.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct spelling;

/* What a value shows about how its column is written. The bits of all its values are or-ed together. */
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

/*
 * The state for converting one column. Set the first three members and zero the rest. One thread at a time.
 */
struct conversion {
    int32_t typmod;            /* pg_attribute.atttypmod; -1 for none */
    bool counts_bytes;         /* a text's length is in bytes, not characters */
    struct spelling *spelling; /* only read, so it may be shared; NULL is the same as no settings */
    unsigned evidence;         /* bits of enum evidence */
    bool saw_groups;           /* a value had points or commas that can only separate thousands */
    struct text currency;      /* the last currency beside a number; points into that value */
    /* Set unless VALUE_OK. It follows the value in a message ("is not a number") and does not quote it. */
    char reason[160];
};

struct codec {
    uint32_t oid, array_oid;
    /* Equal values have equal bytes: always, or (numeric, bpchar) only in a column with a typmod. */
    enum { BYTES_DIFFER, BYTES_EQUAL, BYTES_EQUAL_WITH_TYPMOD } equality;
    bool is_text; /* a value of only blanks is a value, and is not trimmed */
    /*
     * Appends the binary form, with no length before it. `text` is not empty, unless `is_text`. Unless the
     * result is VALUE_OK, the caller must discard what was appended.
     */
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

/*
 * Gives the time zone's offset from UTC. False if the zone has ever changed its clocks, and so has several.
 */
bool spelling_fixed_offset(const struct spelling *spelling, int32_t *seconds_east);

/*
 * The `decimal` or `date_format` setting that the evidence points to. NULL if there is no evidence, or
 * evidence for both sides. Every value that was VALUE_OK while the evidence was gathered gives the same bytes
 * under that setting, so it need not be converted again.
 */
const char *evidence_decimal(unsigned evidence);
const char *evidence_date_format(unsigned evidence);

#include "ctl/init/guess.h"

#include "common/value/codecs.h"
#include "common/value/spelling.h"

#include <ctype.h>
#include <sys/param.h>

enum type_bit { BOOLEAN = 1, INTEGER = 2, NUMERIC = 4, DATE = 8, TIMESTAMP = 16, UUID = 32 };

/* A UPC has this many, and no count or price does. */
enum { BARCODE_DIGITS = 12 };

static size_t count_among(struct text text, const char *characters)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] && strchr(characters, text.data[i]);
    return count;
}

/* A number column would drop a leading zero, a plus, a currency or the letter in "1E5". */
static unsigned ruled_out_by_spelling(struct text text)
{
    size_t sign = text.data[0] == '-', digits = count_among(text, "0123456789");
    bool leading_zero =
        text.length > sign + 1 && text.data[sign] == '0' && isdigit((uint8_t)text.data[sign + 1]);
    if (digits == text.length - sign)
        return DATE | TIMESTAMP | UUID | (leading_zero || digits >= BARCODE_DIGITS ? INTEGER | NUMERIC : 0);
    return INTEGER | (leading_zero || sign + digits + count_among(text, ".,") < text.length ? NUMERIC : 0) |
           (count_among(text, ":") ? DATE : 0) | (count_among(text, "-") == 4 ? 0 : UUID);
}

/* Converts the text as an import would, and rules the type out if that fails. */
static enum value_result try_kind(struct guess *guess, enum type_bit kind, encoder *encode, struct text text,
                                  unsigned *evidence, struct buffer *out)
{
    struct conversion conversion = { .typmod = -1 };
    out->length = 0;
    enum value_result result = guess->ruled_out & kind ? VALUE_INVALID : encode(&conversion, text, out);
    if (result == VALUE_INVALID)
        guess->ruled_out |= kind;
    else if (evidence)
        *evidence |= conversion.evidence;
    return result;
}

/* Only a time with an offset of its own depends on the zone that it is converted to. */
static bool has_offset(struct text text, struct buffer *out)
{
    struct spelling here = { .order = ORDER_DMY }, there = here;
    there.zone.first_offset = 3600;
    out->length = 0;
    return encode_timestamp(&(struct conversion){ -1, .spelling = &here }, text, out) == VALUE_OK &&
           encode_timestamp(&(struct conversion){ -1, .spelling = &there }, text, out) == VALUE_OK &&
           load_u64(out->data) != load_u64(out->data + sizeof(uint64_t));
}

void guess_add(struct guess *guess, struct text value, bool is_literal)
{
    struct text text = text_trim(value);
    guess->longest = MAX(guess->longest, text.length);
    if (!text.length)
        return;
    CLEANUP(buffer_free) struct buffer out = { 0 };
    guess->any = true;
    if (guess->ruled_out == (BOOLEAN | INTEGER | NUMERIC | DATE | TIMESTAMP | UUID))
        return;
    /* One letter is as likely a size or a class. */
    guess->has_words |= text.length > 1;
    guess->ruled_out |= ruled_out_by_spelling(text) & (is_literal ? ~(unsigned)NUMERIC : ~0U);
    try_kind(guess, BOOLEAN, encode_bool, text, NULL, &out);
    try_kind(guess, UUID, encode_uuid, text, NULL, &out);
    try_kind(guess, DATE, encode_date, text, NULL, &out);
    try_kind(guess, INTEGER, encode_int8, text, NULL, &out);
    if (try_kind(guess, NUMERIC, encode_numeric, text, &guess->number_evidence, &out) == VALUE_AMBIGUOUS) {
        guess->number_evidence |= is_literal ? EVIDENCE_DECIMAL_POINT : 0;
        *(count_among(text, ".") ? &guess->ambiguous_points : &guess->ambiguous_commas) = true;
    }
    guess->ambiguous_dates |=
        try_kind(guess, TIMESTAMP, encode_timestamp, text, &guess->date_evidence, &out) == VALUE_AMBIGUOUS;
    guess->has_offsets = guess->has_offsets || (!(guess->ruled_out & TIMESTAMP) && has_offset(text, &out));
}

static struct guessed_type as_number(const struct guess *guess, bool point_is_usual)
{
    const char *decimal = evidence_decimal(guess->number_evidence);
    bool is_ambiguous = guess->ambiguous_points || guess->ambiguous_commas;
    if (!guess->number_evidence && point_is_usual && !guess->ambiguous_commas)
        decimal = ".";
    if (is_ambiguous && !decimal)
        return (struct guessed_type){
            "text", .doubt = "numbers such as 1,234 have two readings; for numeric, set decimal"
        };
    return (struct guessed_type){ "numeric",
                                  .decimal = is_ambiguous || (decimal && *decimal == ',') ? decimal : NULL };
}

static struct guessed_type as_moment(const struct guess *guess)
{
    const char *order = evidence_date_format(guess->date_evidence);
    if (guess->ambiguous_dates && !order)
        return (struct guessed_type){
            "text", .doubt = "dates such as 03/04/2000 have two readings; for date, set date_format"
        };
    return (struct guessed_type){ !(guess->ruled_out & DATE) ? "date"
                                  : guess->has_offsets       ? "timestamptz"
                                                             : "timestamp",
                                  .date_format = order };
}

struct guessed_type guess_type(const struct guess *guess, const char *field, bool point_is_usual)
{
    /* An identifier is never a number: the next feed may have one with a letter or a leading zero. */
    unsigned possible =
        !guess->any ? 0 : ~guess->ruled_out & (naming_identifier_rank(field) == NOT_FOUND ? ~0U : UUID);
    if (possible & INTEGER)
        return (struct guessed_type){ .type = "bigint" };
    if (possible & NUMERIC)
        return as_number(guess, point_is_usual);
    if (possible & TIMESTAMP)
        return as_moment(guess);
    return (struct guessed_type){ .type = possible & UUID                          ? "uuid"
                                          : possible & BOOLEAN && guess->has_words ? "boolean"
                                                                                   : "text" };
}

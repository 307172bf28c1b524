#include "ctl/init/guess.h"

#include "common/base/list.h"
#include "common/value/codecs.h"
#include "common/value/spelling.h"

#include <ctype.h>
#include <sys/param.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

enum kind { BOOLEAN = 1, INTEGER = 2, NUMERIC = 4, DATE = 8, TIMESTAMP = 16, UUID = 32 };

/* A UPC has this many, and no count or price does. */
enum { BARCODE_DIGITS = 12 };

char *guess_snake_case(const char *name)
{
    CLEANUP(buffer_free) struct buffer snake = { 0 };
    ucs4_t character = 0, before = 0;
    for (const uint8_t *at = (const uint8_t *)name; (at = u8_next(&character, at)); before = character) {
        if (!uc_is_alnum(character))
            continue;
        if (snake.length && (!uc_is_alnum(before) || (uc_is_lower(before) && uc_is_upper(character))))
            buffer_add_byte(&snake, '_');
        snake.length += (size_t)u8_uctomb((uint8_t *)buffer_room(&snake, 4), uc_tolower(character), 4);
    }
    return string_copy(buffer_string(&snake));
}

/* Lists of words have a space before and after each. The result grows with the word's place in the list. */
static size_t find_word(const char *list, const char *word)
{
    CLEANUP(freep) char *spaced = string_format(" %s ", word);
    const char *found = strstr(list, spaced);
    return found ? (size_t)(found - list) : NOT_FOUND;
}

static bool has_word(const char *list, const char *word)
{
    return find_word(list, word) != NOT_FOUND;
}

/* Takes the last word off a name in snake case. */
static char *cut_word(const char *snake, size_t *length)
{
    size_t start = *length;
    while (start && snake[start - 1] != '_')
        start--;
    char *word = string_format("%.*s", (int)(*length - start), snake + start);
    *length = start ? start - 1 : 0;
    return word;
}

/* What a field's name says that it identifies, the best for a key first. */
enum identifier { OF_RECORD, OF_ARTICLE, BARCODE, OF_OTHER_THING, NO_IDENTIFIER };

static enum identifier classify(const char *field, size_t *place)
{
    static const char numbers[] =
        " sku id pid aid key ordernumber artikelnummer artikelnr artnr articlenumber "
        "articleno itemnumber itemno itemid productid productcode productnumber "
        "partnumber bestellnummer bestellnr handle code no nr num number nummer ref "
        "reference mpn zip postcode phone ";
    static const char barcodes[] = " ean ean13 gtin gtin13 gtin14 upc isbn isbn13 barcode ";
    static const char articles[] = " product article artikel art item variant offer part record ";
    /* The g of g:id says nothing. */
    const char *colon = strchr(field, '/') ? NULL : strchr(field, ':');
    CLEANUP(freep) char *snake = guess_snake_case(colon && colon[1] ? colon + 1 : field);
    size_t length = strlen(snake);
    CLEANUP(freep) char *last = cut_word(snake, &length);
    CLEANUP(freep) char *before = cut_word(snake, &length);
    *place = find_word(barcodes, last);
    if (*place != NOT_FOUND)
        return BARCODE;
    *place = find_word(numbers, last);
    if (*place == NOT_FOUND || (strcmp(last, "aid") == 0 && strcmp(before, "supplier") != 0))
        return NO_IDENTIFIER;
    if (has_word(barcodes, before))
        return BARCODE;
    if (has_word(" mpn zip postcode phone ", last))
        return OF_OTHER_THING;
    if (!*before)
        return OF_RECORD;
    return has_word(articles, before) || has_word(" sku pid aid artikelnummer artikelnr artnr ", last)
               ? OF_ARTICLE
               : OF_OTHER_THING;
}

size_t guess_identifier_rank(const char *field)
{
    enum { PLACES = 1000 };
    size_t place = 0, kind = classify(field, &place), is_nested = strchr(field, '/') != NULL;
    return kind == NO_IDENTIFIER ? NOT_FOUND : (2 * kind + is_nested) * PLACES + place;
}

bool guess_is_barcode(const char *field)
{
    return classify(field, &(size_t){ 0 }) == BARCODE;
}

bool guess_has_no_secret(const char *path)
{
    static const char usual[] =
        " api v1 v2 v3 data download downloads export exports feed feeds file files pub public latest all "
        "full "
        "list article articles catalog catalogue categories category inventory item items offer offers price "
        "prices pricelist product products stock stocks google merchant shop csv tsv txt json jsonl ndjson "
        "xml "
        "rss atom xlsx gz zst bz2 xz zip tar php ";
    CLEANUP(freep) char *snake = guess_snake_case(path);
    for (size_t length = strlen(snake); length;) {
        CLEANUP(freep) char *word = cut_word(snake, &length);
        if (!has_word(usual, word))
            return false;
    }
    return true;
}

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

static enum value_result try_kind(struct guess *guess, enum kind kind, encoder *encode, struct text text,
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
        *(count_among(text, ".") ? &guess->open_points : &guess->open_commas) = true;
    }
    guess->open_dates |=
        try_kind(guess, TIMESTAMP, encode_timestamp, text, &guess->date_evidence, &out) == VALUE_AMBIGUOUS;
    guess->has_offsets = guess->has_offsets || (!(guess->ruled_out & TIMESTAMP) && has_offset(text, &out));
}

static struct verdict as_number(const struct guess *guess, bool point_is_usual)
{
    const char *decimal = evidence_decimal(guess->number_evidence);
    bool open = guess->open_points || guess->open_commas;
    if (!guess->number_evidence && point_is_usual && !guess->open_commas)
        decimal = ".";
    if (open && !decimal)
        return (struct verdict){ "text",
                                 .doubt =
                                     "numbers such as 1,234 have two readings; for numeric, set decimal" };
    return (struct verdict){ "numeric", .decimal = open || (decimal && *decimal == ',') ? decimal : NULL };
}

static struct verdict as_moment(const struct guess *guess)
{
    const char *order = evidence_date_format(guess->date_evidence);
    if (guess->open_dates && !order)
        return (struct verdict){
            "text", .doubt = "dates such as 03/04/2000 have two readings; for date, set date_format"
        };
    return (struct verdict){ !(guess->ruled_out & DATE) ? "date"
                             : guess->has_offsets       ? "timestamptz"
                                                        : "timestamp",
                             .date_format = order };
}

struct verdict guess_verdict(const struct guess *guess, const char *field, bool point_is_usual)
{
    /* Tomorrow's identifier may have the letter or the leading zero that none has today. */
    unsigned possible =
        !guess->any ? 0 : ~guess->ruled_out & (guess_identifier_rank(field) == NOT_FOUND ? ~0U : UUID);
    if (possible & INTEGER)
        return (struct verdict){ .type = "bigint" };
    if (possible & NUMERIC)
        return as_number(guess, point_is_usual);
    if (possible & TIMESTAMP)
        return as_moment(guess);
    return (struct verdict){ .type = possible & UUID                          ? "uuid"
                                     : possible & BOOLEAN && guess->has_words ? "boolean"
                                                                              : "text" };
}

/* A record's way into column values, and the conventions that it is read by. */
#include "common/map/lookup.h"
#include "common/map/refine.h"
#include "common/value/key.h"

void fault_doubt_key(struct fault *fault, const struct mapping *mapping)
{
    if (fault->hides_key || !mapping->key_trigger)
        return;
    fault->hides_key = true;
    PIECE message = string_format("%s (trigger %s may change keys, so the stored row is not known)",
                                  fault->message, mapping->key_trigger);
    text_show_in(text_of(message), fault->message, sizeof fault->message);
}

static void fault_empty(struct fault *fault, const struct mapped_column *mapped)
{
    fault_set(fault, mapped->column->name, (struct text){ 0 },
              "the value is empty, but %s; fill it in or set a default",
              mapped->key ? "the column is part of the key" : "the column is NOT NULL");
}

static enum value_result encode_as(struct spelling *spelling, struct mapped_column *mapped,
                                   const struct codec *codec, struct text text, struct buffer *out)
{
    struct spelling *own = mapped->conversion.spelling;
    mapped->conversion.spelling = spelling;
    enum value_result result = codec->encode(&mapped->conversion, text, out);
    mapped->conversion.spelling = own;
    return result;
}

/* "1.299 €", or 1.299 in a column of cents, is too likely to mean 1299 for a borrowed mark to decide. */
static bool leaning_suits(const struct mapped_column *mapped, struct text text)
{
    return !mapped->leaning.is_borrowed ||
           (memchr(text.data, *mapped->leaning.decimal, text.length) && !mapped->conversion.currency.length &&
            !mapped->drops_thousandths);
}

enum value_result mapped_encode(struct mapped_column *mapped, const struct codec *codec, struct text text,
                                bool plain, struct buffer *out)
{
    if (plain) {
        unsigned evidence = mapped->conversion.evidence;
        bool saw_groups = mapped->conversion.saw_groups;
        enum value_result result = encode_as(mapped->plain_spelling, mapped, codec, text, out);
        mapped->conversion.evidence = evidence;
        mapped->conversion.saw_groups = saw_groups;
        return result;
    }
    size_t start = out->length;
    unsigned earlier = mapped->conversion.evidence;
    mapped->conversion.evidence = 0;
    mapped->conversion.currency.length = 0;
    enum value_result result = codec->encode(&mapped->conversion, text, out);
    if (mapped->conversion.currency.length &&
        currencies_admit(&mapped->currencies, mapped->settings->currency, &mapped->conversion) != VALUE_OK)
        result = VALUE_INVALID;
    mapped->conversion.evidence |= earlier;
    if (result != VALUE_AMBIGUOUS)
        return result;
    mapped->open_points |= memchr(text.data, '.', text.length) != NULL;
    mapped->open_commas |= memchr(text.data, ',', text.length) != NULL;
    out->length = start;
    bool leans = mapped->leaning_spelling && leaning_suits(mapped, text);
    return leans ? encode_as(mapped->leaning_spelling, mapped, codec, text, out) : result;
}

/* For a value that names a row. A lookup that creates nothing cannot make a look-alike. */
static enum value_result check_key(struct mapped_column *mapped, struct text text)
{
    enum value_result result = key_check_exponent(&mapped->conversion, mapped->codec, text);
    return result == VALUE_OK && (mapped->key || mapped->lookup->creates)
               ? key_check_ends(&mapped->conversion, text)
               : result;
}

/* Appends one length-prefixed value, even for a failure. */
static inline enum value_result convert_value(struct mapped_column *mapped, struct text text,
                                              struct buffer *values, bool *empty)
{
    bool plain = false;
    enum value_result result = mapped->refinement ? refine(mapped, &text, &plain) : VALUE_OK;
    if (!mapped->codec->is_text)
        text = text_trim(text);
    *empty = result == VALUE_OK && !text.length;
    if ((mapped->key || mapped->lookup) && result == VALUE_OK && text.length && !plain)
        result = check_key(mapped, text);
    if (*empty || result != VALUE_OK) {
        copy_add_value(values,
                       mapped->empty == EMPTY_IS_PRESET ? buffer_text(&mapped->preset) : text_of(NULL));
        return *empty && mapped->empty == EMPTY_IS_REJECTED ? VALUE_INVALID : result;
    }
    size_t start = values->length;
    buffer_add_u32(values, 0);
    result = mapped_encode(mapped, mapped->codec, text, plain, values);
    store_u32(values->data + start, (uint32_t)(values->length - start - sizeof(uint32_t)));
    return result;
}

struct converted mapping_convert(struct mapping *mapping, const struct record *record, struct buffer *values,
                                 struct fault *fault)
{
    struct converted row = { .valid = !record->problem.data, .key_valid = true };
    if (!row.valid && fault)
        fault_set(fault, NULL, (struct text){ 0 }, "%.*s", (int)record->problem.length, record->problem.data);
    /* The other fields of a broken record may have slipped, and are no evidence. */
    size_t start = values->length, count = row.valid ? mapping->column_count : mapping->key_count;
    for (size_t i = 0; i < count; i++) {
        struct mapped_column *mapped = &mapping->columns[i];
        struct text text = mapped->field == NOT_FOUND ? (struct text){ 0 } : record->fields[mapped->field];
        bool empty = false;
        enum value_result result = convert_value(mapped, text, values, &empty);
        row.keeps |= empty && mapped->empty == EMPTY_IS_KEPT && mapped->column->default_sql;
        if (mapped->key)
            row.key_length = values->length - start;
        if (result == VALUE_OK)
            continue;
        if (row.valid && fault && !empty)
            fault_set(fault, mapped->column->name, text, "%s", mapped->conversion.reason);
        else if (row.valid && fault)
            fault_empty(fault, mapped);
        row.valid = false;
        row.key_valid &= !mapped->key;
        row.ambiguous |= result == VALUE_AMBIGUOUS;
    }
    if (!row.valid && fault) {
        fault->hides_key = !row.key_valid || record->problem.data;
        fault_doubt_key(fault, mapping);
    }
    return row;
}

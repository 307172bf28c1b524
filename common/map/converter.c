#include "common/map/conventions.h"
#include "common/map/refine.h"
#include "common/value/key.h"

static bool open_input(struct input_converter *input, const struct mapped_input *mapped,
                       struct column_settings *settings, struct error *err)
{
    const struct table_column *column = mapped->type.column;
    const struct codec *codec = type_item_codec(&mapped->type);
    const struct spelling_settings *spelling = &settings->spelling;
    *input = (struct input_converter){ mapped, column, settings, type_conversion(&mapped->type),
                                       .drops_thousandths = column->type_oid == OID_MONEY ||
                                                            codec_drops_thousandths(codec, column->typmod) };
    input->conversion.spelling =
        spelling_new(spelling->decimal, spelling->date_format, spelling->timezone, err);
    if (!input->conversion.spelling)
        return false;
    if (settings->borrowed_decimal)
        conventions_borrow(input, settings->borrowed_decimal);
    if (settings->currency && !codec_reads_numbers(codec))
        return fail(err, ERROR_CONFIG, "column %s has currency, so it must hold numbers", column->name);
    return refinement_attach(input, err);
}

struct converter *converter_new(const struct mapping *mapping, struct error *err)
{
    CLEANUP(converter_freep) struct converter *converter = allocate(1, sizeof *converter);
    *converter = (struct converter){ mapping, resource_copy(mapping->resource),
                                     allocate(mapping->input_count, sizeof *converter->inputs),
                                     allocate(mapping->fields.count, sizeof *converter->fields) };
    for (size_t i = 0; i < mapping->input_count; i++)
        if (!open_input(&converter->inputs[i], &mapping->inputs[i], &converter->settings->columns.items[i],
                        err))
            return NULL;
    return TAKE(converter);
}

void converter_free(struct converter *converter)
{
    EACH_INPUT (input, converter) {
        spelling_free(input->conversion.spelling);
        spelling_free(input->provisional_spelling);
        refinement_free(input->refinement);
        currencies_free(&input->currencies);
    }
    resource_free(converter->settings);
    free(converter->inputs);
    free(converter->fields);
    free(converter);
}

bool converter_decode(struct converter *converter, struct text encoded, struct record *record)
{
    record->fields = converter->fields;
    return record_decode(encoded, converter->mapping->fields.count, record);
}

void fault_doubt_key(struct fault *fault, const struct mapping *mapping)
{
    if (fault->hides_key || !mapping->key_trigger)
        return;
    fault->hides_key = true;
    PIECE message = string_format("%s (trigger %s may change keys, so the stored row is not known)",
                                  fault->message, mapping->key_trigger);
    text_show_in(text_of(message), fault->message, sizeof fault->message);
}

static void fault_empty(struct fault *fault, const struct input_converter *input)
{
    fault_set(fault, input->column->name, (struct text){ 0 },
              "the value is empty, but %s; fill it in or set a default",
              input->mapped->type.key ? "the column is part of the key" : "the column is NOT NULL");
}

static enum value_result encode_as(struct spelling *spelling, struct input_converter *input,
                                   const struct codec *codec, struct text text, struct buffer *out)
{
    struct spelling *own = input->conversion.spelling;
    input->conversion.spelling = spelling;
    enum value_result result = codec->encode(&input->conversion, text, out);
    input->conversion.spelling = own;
    return result;
}

/* "1.299 €", or 1.299 in a column of cents, is too likely to mean 1299 for a borrowed mark to decide. */
static bool provisional_suits(const struct input_converter *input, struct text text)
{
    return !input->provisional.is_borrowed ||
           (memchr(text.data, *input->provisional.decimal, text.length) &&
            !input->conversion.currency.length && !input->drops_thousandths);
}

enum value_result input_encode(struct input_converter *input, const struct codec *codec, struct text text,
                               bool plain, struct buffer *out)
{
    if (plain) {
        unsigned evidence = input->conversion.evidence;
        bool saw_groups = input->conversion.saw_groups;
        enum value_result result = encode_as(input->mapped->type.plain_spelling, input, codec, text, out);
        input->conversion.evidence = evidence;
        input->conversion.saw_groups = saw_groups;
        return result;
    }
    size_t start = out->length;
    unsigned earlier = input->conversion.evidence;
    input->conversion.evidence = 0;
    input->conversion.currency.length = 0;
    enum value_result result = codec->encode(&input->conversion, text, out);
    if (input->conversion.currency.length &&
        currencies_admit(&input->currencies, input->settings->currency, &input->conversion) != VALUE_OK)
        result = VALUE_INVALID;
    input->conversion.evidence |= earlier;
    if (result != VALUE_AMBIGUOUS)
        return result;
    input->open_points |= memchr(text.data, '.', text.length) != NULL;
    input->open_commas |= memchr(text.data, ',', text.length) != NULL;
    out->length = start;
    bool assumes = input->provisional_spelling && provisional_suits(input, text);
    return assumes ? encode_as(input->provisional_spelling, input, codec, text, out) : result;
}

/* For a value that names a row. A lookup that creates nothing cannot make a look-alike. */
static enum value_result check_key(struct input_converter *input, struct text text)
{
    enum value_result result = key_check_exponent(&input->conversion, input->mapped->type.codec, text);
    return result == VALUE_OK && (input->mapped->type.key || input->settings->lookup.create)
               ? key_check_ends(&input->conversion, text)
               : result;
}

/* Appends one length-prefixed value, even for a failure. */
static inline enum value_result convert_value(struct input_converter *input, struct text text,
                                              struct buffer *values, bool *empty)
{
    bool plain = false;
    enum value_result result = VALUE_OK;
    if (input->refinement) {
        /* A copy, so that `text` can stay in registers in the usual case. */
        struct text refined = text;
        result = refine(input, &refined, &plain);
        text = refined;
    }
    if (!input->mapped->type.codec->is_text)
        text = text_trim(text);
    *empty = result == VALUE_OK && !text.length;
    if ((input->mapped->type.key || input->settings->lookup.table) && result == VALUE_OK && text.length &&
        !plain)
        result = check_key(input, text);
    if (*empty || result != VALUE_OK) {
        copy_add_value(values, input->mapped->empty == EMPTY_IS_PRESET ? buffer_text(&input->mapped->preset)
                                                                       : text_of(NULL));
        return *empty && input->mapped->empty == EMPTY_IS_REJECTED ? VALUE_INVALID : result;
    }
    size_t start = values->length;
    buffer_add_u32(values, 0);
    result = input_encode(input, input->mapped->type.codec, text, plain, values);
    store_u32(values->data + start, (uint32_t)(values->length - start - sizeof(uint32_t)));
    return result;
}

struct converted converter_convert(struct converter *converter, const struct record *record,
                                   struct buffer *values, struct fault *fault)
{
    const struct mapping *mapping = converter->mapping;
    struct converted row = { .valid = !record->problem.data, .key_valid = true };
    if (!row.valid && fault)
        fault_set(fault, NULL, (struct text){ 0 }, "%.*s", (int)record->problem.length, record->problem.data);
    /* The other fields of a broken record may have slipped, and are no evidence. */
    size_t start = values->length, count = row.valid ? mapping->column_count : mapping->key_count;
    for (size_t i = 0; i < count; i++) {
        struct input_converter *input = &converter->inputs[mapping->columns[i].input - mapping->inputs];
        struct text text =
            input->mapped->field == NOT_FOUND ? (struct text){ 0 } : record->fields[input->mapped->field];
        bool empty = false;
        enum value_result result = convert_value(input, text, values, &empty);
        row.keeps |= empty && input->mapped->empty == EMPTY_IS_KEPT && input->column->default_sql;
        if (input->mapped->type.key)
            row.key_length = values->length - start;
        if (result == VALUE_OK)
            continue;
        if (row.valid && fault && !empty)
            fault_set(fault, input->column->name, text, "%s", input->conversion.reason);
        else if (row.valid && fault)
            fault_empty(fault, input);
        row.valid = false;
        row.key_valid &= !input->mapped->type.key;
        row.ambiguous |= result == VALUE_AMBIGUOUS;
    }
    if (!row.valid && fault) {
        fault->hides_key = !row.key_valid || record->problem.data;
        fault_doubt_key(fault, mapping);
    }
    return row;
}

struct converted converter_convert_key(struct converter *converter, struct record record,
                                       struct buffer *values)
{
    /* Of a broken record, only the key is converted. */
    record.problem = text_of("");
    return converter_convert(converter, &record, values, NULL);
}

/* A record's way into column values, and the conventions that it is read by. */
#include "common/mapping/mapping.h"

void fault_set(struct fault *fault, const char *column, struct text value, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *reason = string_vformat(format, arguments);
    va_end(arguments);
    CLEANUP(freep) char *message = value.data ? string_format("\"%s\" %s", TEXT_SHOW(value), reason) : NULL;
    fault->column = column;
    text_show_in(text_of(reason), fault->reason, sizeof fault->reason);
    text_show_in(text_of(message ? message : reason), fault->message, sizeof fault->message);
}

static void fault_empty(struct fault *fault, const struct mapped_column *mapped)
{
    fault_set(fault, mapped->column->name, (struct text){ 0 },
              "the value is empty, but %s; fill it in or set a default",
              mapped->key ? "the column is part of the key" : "the column is NOT NULL");
}

/* Appends one length-prefixed value, even for a failure. */
static inline enum value_result encode(struct mapped_column *mapped, struct text text, struct buffer *values)
{
    size_t start = values->length;
    buffer_add_u32(values, 0);
    enum value_result result = mapped->codec->encode(&mapped->conversion, text, values);

    if (result == VALUE_AMBIGUOUS) {
        mapped->open_points |= memchr(text.data, '.', text.length) != NULL;
        mapped->open_commas |= memchr(text.data, ',', text.length) != NULL;
    }
    if (result == VALUE_AMBIGUOUS && mapped->leaning_spelling) {
        struct spelling *open = mapped->conversion.spelling;
        mapped->conversion.spelling = mapped->leaning_spelling;
        values->length = start + sizeof(uint32_t);
        result = mapped->codec->encode(&mapped->conversion, text, values);
        mapped->conversion.spelling = open;
    }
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
        if (!mapped->codec->is_text)
            text = text_trim(text);
        enum value_result result = mapped->empty == EMPTY_IS_REJECTED ? VALUE_INVALID : VALUE_OK;
        if (text.length)
            result = encode(mapped, text, values);
        else
            copy_add_value(values,
                           mapped->empty == EMPTY_IS_PRESET ? buffer_text(&mapped->preset) : text_of(NULL));
        row.keeps |= !text.length && mapped->empty == EMPTY_IS_KEPT;
        if (mapped->key)
            row.key_length = values->length - start;
        if (result == VALUE_OK)
            continue;
        if (row.valid && fault && text.length)
            fault_set(fault, mapped->column->name, text, "%s", mapped->conversion.reason);
        else if (row.valid && fault)
            fault_empty(fault, mapped);
        row.valid = false;
        row.key_valid &= !mapped->key;
        row.ambiguous |= result == VALUE_AMBIGUOUS;
    }
    return row;
}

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
    store_u32(values->data + start, (uint32_t)(values->length - start - sizeof(uint32_t)));
    if (result == VALUE_AMBIGUOUS) {
        mapped->open_points |= memchr(text.data, '.', text.length) != NULL;
        mapped->open_commas |= memchr(text.data, ',', text.length) != NULL;
    }
    return result;
}

struct converted mapping_convert(struct mapping *mapping, const struct record *record, struct buffer *values,
                                 struct fault *fault)
{
    struct converted row = { .valid = !record->problem.data, .key_valid = true };
    if (!row.valid)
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
        if (row.valid && text.length)
            fault_set(fault, mapped->column->name, text, "%s", mapped->conversion.reason);
        else if (row.valid)
            fault_empty(fault, mapped);
        row.valid = false;
        row.key_valid &= !mapped->key;
        row.ambiguous |= result == VALUE_AMBIGUOUS;
    }
    return row;
}

/*
 * A column of values such as 1.250 cannot speak for itself. The rest of the file may confirm that its one
 * mark is a decimal mark, but is never trusted so far as to multiply a value by a thousand.
 */
static const char *borrowed_decimal(const struct mapped_column *mapped, const char *files)
{
    bool whole = strstr(mapped->column->bare_type, "int") != NULL;
    if (!files || whole || mapped->conversion.evidence || mapped->open_points == mapped->open_commas)
        return NULL;
    return mapped->open_points == (*files == '.') ? files : NULL;
}

static void adopt(struct mapped_column *mapped, const char *decimal, const char *date_format)
{
    struct spelling_settings *settings = &mapped->settings->spelling;
    if ((settings->decimal || !decimal) && (settings->date_format || !date_format))
        return;
    if (!settings->decimal)
        settings->decimal = string_copy(decimal);
    if (!settings->date_format)
        settings->date_format = string_copy(date_format);
    struct error cannot_happen;
    spelling_free(mapped->conversion.spelling);
    mapped->conversion.spelling =
        spelling_new(settings->decimal, settings->date_format, settings->timezone, &cannot_happen);
}

void mapping_settle(struct mapping *mapping, bool point_is_usual)
{
    unsigned all = 0;
    for (size_t i = 0; i < mapping->column_count; i++)
        all |= mapping->columns[i].conversion.evidence & (EVIDENCE_DECIMAL_POINT | EVIDENCE_DECIMAL_COMMA);
    const char *files = evidence_decimal(all || !point_is_usual ? all : EVIDENCE_DECIMAL_POINT);
    for (size_t i = 0; i < mapping->column_count; i++) {
        struct mapped_column *mapped = &mapping->columns[i];
        const char *own = evidence_decimal(mapped->conversion.evidence);
        adopt(mapped, own ? own : borrowed_decimal(mapped, files),
              evidence_date_format(mapped->conversion.evidence));
    }
}

void mapping_adopt(struct mapping *mapping, const struct resource *earlier)
{
    for (size_t i = 0; i < earlier->columns.count; i++) {
        const struct column_settings *settings = &earlier->columns.items[i];
        const struct mapped_column *mapped = mapping_find(mapping, settings->column);
        if (mapped)
            adopt(&mapping->columns[mapped - mapping->columns], settings->spelling.decimal,
                  settings->spelling.date_format);
    }
}

#include "common/map/filter.h"

#include "common/map/refine.h"
#include "common/read/multifile.h"
#include "common/value/number.h"

#include <ctype.h>

static bool want(const struct feed_header *header, size_t place, enum feed_shape shape, struct error *err)
{
    if (header->shapes[place] && header->shapes[place] != shape && feed_is_shaped(header, place))
        return fail(err, ERROR_CONFIG,
                    "the field \"%s\" is used both as one value and as a list or JSON; name the one value as "
                    "\"%s[1]\"",
                    header->names[place], header->names[place]);
    header->shapes[place] = shape;
    return true;
}

static bool has_numbers(const struct input_converter *input)
{
    return !input->mapped->type.codec->is_text && refine_shape(input) == FEED_SINGLE;
}

bool filter_open(struct record_filter *filter, const struct resource *resource,
                 const struct resolution *resolution, const struct feed_header *header, struct error *err)
{
    const struct mapping *mapping = resolution->mapping;
    *filter = (struct record_filter){
        resource,
        resolution,
        allocate(mapping->fields.count, sizeof(struct text)),
        mapping->fields.count,
        header->point_is_usual,
        .numbers = allocate(mapping->fields.count, sizeof(struct number_field)),
    };
    EACH_INPUT (input, resolution->converter) {
        const char *decimal = input->settings->spelling.decimal;
        if (input->mapped->field == NOT_FOUND || resolution->places[input->mapped->field] == NOT_FOUND)
            continue;
        filter->numbers[input->mapped->field].is_watched |= has_numbers(input) && !decimal;
        const char *mark = decimal ?: input->settings->borrowed_decimal;
        filter->numbers[input->mapped->field].wants_comma |= has_numbers(input) && mark && *mark == ',';
        bool is_rounded = has_numbers(input) && input->drops_thousandths;
        filter->numbers[input->mapped->field].drops_thousandths |= is_rounded;
        filter->numbers[input->mapped->field].keeps_zeros |= !is_rounded;
        if (!want(header, resolution->places[input->mapped->field], refine_shape(input), err))
            return false;
    }
    for (size_t i = 0; i < resolution->where_count; i++)
        if (resolution->where_places[i] != NOT_FOUND &&
            !want(header, resolution->where_places[i], FEED_SINGLE, err))
            return false;
    fill_down_open(&filter->fill, resolution->fill_places, resolution->fill_count, header);
    return true;
}

static bool is_among(struct text text, const struct strings *values)
{
    for (size_t i = 0; i < values->count; i++)
        if (strlen(values->items[i]) == text.length &&
            (!text.length || strncasecmp(values->items[i], text.data, text.length) == 0))
            return true;
    return false;
}

static bool meets_conditions(const struct record_filter *filter, const struct text *fields)
{
    for (size_t i = 0; i < filter->resolution->where_count; i++) {
        const struct condition *condition = &filter->resource->where.items[i];
        size_t place = filter->resolution->where_places[i];
        struct text text = text_trim(place == NOT_FOUND ? text_of("") : fields[place]);
        if ((condition->values.count && !is_among(text, &condition->values)) ||
            is_among(text, &condition->not_values) ||
            (condition->present && (condition->present == PRESENT_TRUE) != (text.length > 0)))
            return false;
    }
    return true;
}

static size_t count_digits(struct text text, size_t from)
{
    size_t at = from;
    while (at < text.length && isdigit((uint8_t)text.data[at]))
        at++;
    return at - from;
}

/* Chunks and rejects hold only text, so the number is spelt the way that its column will be read. */
static void take_number(struct number_field *number, struct text *text)
{
    const char *point = text->length ? memchr(text->data, '.', text->length) : NULL;
    number->had_point |= point != NULL;
    if (!point)
        return;
    /* A fourth decimal shows that the point in 1.125 is the number's own, and not a borrowed one. */
    bool pads = number->is_watched && !number->keeps_zeros &&
                text->data + text->length == point + strlen(".125") &&
                count_digits(*text, (size_t)(point + 1 - text->data)) == 3;
    if (!pads && !number->wants_comma)
        return;
    number->respelt.length = 0;
    buffer_add_text(&number->respelt, *text);
    if (pads)
        buffer_add_byte(&number->respelt, '0');
    if (number->wants_comma)
        number->respelt.data[point - text->data] = ',';
    *text = buffer_text(&number->respelt);
}

/* Whether the text has two readings that the format's own decimal point does not settle. */
static bool may_be_grouped(const struct record_filter *filter, const struct number_field *number,
                           struct text text)
{
    for (size_t at = 0; at < text.length; at++) {
        if ((text.data[at] != ',' && text.data[at] != '.') || count_digits(text, at + 1) != 3)
            continue;
        struct conversion conversion = { .typmod = -1 };
        return number_read(&conversion, text_trim(text), &(struct number){ 0 }) == VALUE_AMBIGUOUS &&
               (text.data[at] == ',' || !filter->point_is_usual || conversion.currency.length ||
                number->drops_thousandths);
    }
    return false;
}

bool filter_pass(struct record_filter *filter, const struct feed_record *given, struct record *record)
{
    struct feed_record read = *given;
    fill_down_apply(&filter->fill, &read);
    /* A broken record's fields may have slipped, so it is rejected whatever they say. */
    bool kept = read.problem || meets_conditions(filter, read.fields);
    for (size_t i = 0; i < filter->field_count; i++) {
        size_t place = filter->resolution->places[i];
        if (place == NOT_FOUND)
            continue;
        filter->fields[i] = read.fields[place];
        if (read.is_number && read.is_number[place])
            take_number(&filter->numbers[i], &filter->fields[i]);
        else if (kept && read.is_number && filter->numbers[i].is_watched)
            filter->numbers[i].had_open_text |=
                may_be_grouped(filter, &filter->numbers[i], filter->fields[i]);
    }
    *record =
        (struct record){ .line = read.line, .problem = text_of(read.problem), .fields = filter->fields };
    return kept;
}

void filter_add_evidence(const struct record_filter *filter)
{
    EACH_INPUT (input, filter->resolution->converter)
        if (input->mapped->field != NOT_FOUND && has_numbers(input) && !input->settings->spelling.decimal &&
            filter->numbers[input->mapped->field].had_point)
            /*
             * A real number shows a point, but text beside it, such as 1,250, may have been typed with a
             * comma. Evidence for both marks leaves that text ambiguous.
             */
            input->conversion.evidence |=
                EVIDENCE_DECIMAL_POINT |
                (filter->numbers[input->mapped->field].had_open_text ? EVIDENCE_DECIMAL_COMMA : 0);
}

void filter_close(struct record_filter *filter)
{
    fill_down_free(&filter->fill);
    for (size_t i = 0; i < filter->field_count; i++)
        buffer_free(&filter->numbers[i].respelt);
    free(filter->numbers);
    free(filter->fields);
    *filter = (struct record_filter){ 0 };
}

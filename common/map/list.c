#include "common/map/list.h"

#include "common/base/json.h"
#include "common/map/refine.h"
#include "common/value/print.h"

/* jsonb's codec leaves one spelling of each value, which is simple to walk. */
bool list_open(struct list_reader *reader, struct text text, struct conversion *conversion)
{
    reader->json.length = 0;
    reader->at = 2; /* after the version byte and the bracket */
    return text.data[0] == '[' && codec_for(OID_JSONB)->encode(conversion, text, &reader->json) == VALUE_OK;
}

static size_t end_of_item(const char *json, size_t at)
{
    bool in_string = false;
    for (int depth = 0; in_string || depth || (json[at] != ',' && json[at] != ']'); at++) {
        if (json[at] == '\\')
            at++;
        else if (json[at] == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (json[at] == '[' || json[at] == '{') - (json[at] == ']' || json[at] == '}');
    }
    return at;
}

static struct text unquoted(struct text string, struct buffer *out)
{
    static const char letters[] = "\"\\bfnrt", meanings[] = "\"\\\b\f\n\r\t";
    out->length = 0;
    for (const char *at = string.data + 1; at < string.data + string.length - 1; at++) {
        if (*at != '\\') {
            buffer_add_byte(out, (uint8_t)*at);
        } else if (*++at != 'u') {
            buffer_add_byte(out, (uint8_t)meanings[strchr(letters, *at) - letters]);
        } else {
            buffer_add_byte(out, (uint8_t)strtol((char[]){ at[3], at[4], '\0' }, NULL, 16));
            at += 4;
        }
    }
    return buffer_text(out);
}

bool list_next(struct list_reader *reader, struct list_item *item)
{
    const char *json = reader->json.data;
    if (reader->at + 1 >= reader->json.length)
        return false;
    struct text text = { json + reader->at, end_of_item(json, reader->at) - reader->at };
    reader->at += text.length + strlen(", ");
    if (text.data[0] == '"')
        *item = (struct list_item){ ITEM_STRING, unquoted(text, &reader->string) };
    else
        *item = (struct list_item){ text.data[0] == 'n'          ? ITEM_NULL
                                    : strchr("[{", text.data[0]) ? ITEM_NESTED
                                                                 : ITEM_LITERAL,
                                    text };
    return true;
}

void list_reader_free(struct list_reader *reader)
{
    buffer_free(&reader->json);
    buffer_free(&reader->string);
}

void list_begin(struct list_writer *writer, const struct input_converter *input)
{
    writer->out.length = 0;
    buffer_add_byte(&writer->out, input->column->element_oid ? '{' : '[');
}

static void add_element(struct buffer *out, struct text text)
{
    bool quoted = !text.length || (text.length == 4 && strncasecmp(text.data, "NULL", 4) == 0);
    for (size_t i = 0; i < text.length && !quoted; i++)
        quoted = strchr("{},\"\\ \t\n\r\v\f", text.data[i]) != NULL;
    if (quoted)
        buffer_add_byte(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, (uint8_t)text.data[i]);
    }
    if (quoted)
        buffer_add_byte(out, '"');
}

static enum value_result add_converted(struct list_writer *writer, struct input_converter *input,
                                       struct text text, bool plain)
{
    const struct codec *codec = codec_for(input->column->element_oid);
    writer->converted.length = writer->printed.length = 0;
    input->conversion.typmod = input->column->typmod;
    enum value_result result = codec ? input_encode(input, codec, text, plain, &writer->converted) : VALUE_OK;
    input->conversion.typmod = -1;
    if (result == VALUE_OK)
        add_element(&writer->out,
                    codec && value_print(codec, buffer_text(&writer->converted), &writer->printed)
                        ? buffer_text(&writer->printed)
                        : text);
    return result;
}

enum value_result list_add(struct list_writer *writer, struct input_converter *input, struct list_item item,
                           bool plain)
{
    uint32_t element = input->column->element_oid;
    const struct codec *codec = codec_for(element);
    if (writer->out.length > 1)
        buffer_add_byte(&writer->out, ',');
    if (!element && item.kind == ITEM_STRING) {
        json_quote(item.text, &writer->out);
    } else if (!element) {
        buffer_add_text(&writer->out, item.text);
    } else if (item.kind == ITEM_STRING && (element == OID_JSON || element == OID_JSONB)) {
        CLEANUP(buffer_free) struct buffer string = { 0 };
        json_quote(item.text, &string);
        return add_converted(writer, input, buffer_text(&string), plain);
    } else if (item.kind == ITEM_NULL || (codec && !codec->is_text && !text_trim(item.text).length)) {
        buffer_add_text(&writer->out, text_of("NULL"));
    } else {
        return add_converted(writer, input, codec && !codec->is_text ? text_trim(item.text) : item.text,
                             plain);
    }
    return VALUE_OK;
}

struct text list_end(struct list_writer *writer)
{
    buffer_add_byte(&writer->out, writer->out.data[0] == '{' ? '}' : ']');
    return buffer_text(&writer->out);
}

void list_writer_free(struct list_writer *writer)
{
    buffer_free(&writer->out);
    buffer_free(&writer->converted);
    buffer_free(&writer->printed);
}

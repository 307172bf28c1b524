#include "common/base/json.h"

#include <stdio.h>

struct json {
    struct buffer out;
};

static void add_escape(struct buffer *out, uint8_t byte)
{
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt", hex[] = "0123456789abcdef";
    const char *known = memchr(escaped, byte, sizeof escaped - 1);
    if (known)
        buffer_add(out, (char[]){ '\\', letters[known - escaped] }, 2);
    else
        buffer_add(out, (char[]){ '\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 0xf] }, 6);
}

void json_quote(struct text text, struct buffer *out)
{
    buffer_add_byte(out, '"');
    size_t copied = 0;
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte < ' ' || byte == '"' || byte == '\\') {
            buffer_add(out, text.data + copied, i - copied);
            add_escape(out, byte);
            copied = i + 1;
        }
    }
    buffer_add(out, text.data + copied, text.length - copied);
    buffer_add_byte(out, '"');
}

/* As json_quote, with U+FFFD in place of each byte that is not UTF-8. */
static void quote_repaired(struct text text, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer valid = { 0 };
    while (text.length) {
        size_t length = text_valid_length(text);
        buffer_add(&valid, text.data, length);
        if (length < text.length) /* The valid prefix also ends at a NUL, which JSON can escape. */
            buffer_add_text(&valid, text.data[length++] ? text_of("\uFFFD") : (struct text){ "", 1 });
        text = (struct text){ text.data + length, text.length - length };
    }
    json_quote(buffer_text(&valid), out);
}

/* Writes what precedes a value: a comma unless it is the first in its container, then its name if it has one.
 */
static struct buffer *begin_value(struct json *json, const char *name)
{
    struct buffer *out = &json->out;
    if (out->length && !strchr("{[", out->data[out->length - 1]))
        buffer_add_byte(out, ',');
    if (name) {
        quote_repaired(text_of(name), out);
        buffer_add_byte(out, ':');
    }
    return out;
}

struct json *json_new(void)
{
    return allocate(1, sizeof(struct json));
}

char *json_finish(struct json *json)
{
    buffer_add_byte(&json->out, '\0');
    char *text = json->out.data;
    free(json);
    return text;
}

void json_print(struct json *json)
{
    CLEANUP(freep) char *text = json_finish(json);
    puts(text);
}

void json_raw(struct json *json, const char *name, const char *value)
{
    buffer_add_text(begin_value(json, name), text_of(value));
}

void json_open_object(struct json *json, const char *name)
{
    json_raw(json, name, "{");
}

void json_close_object(struct json *json)
{
    buffer_add_byte(&json->out, '}');
}

void json_open_array(struct json *json, const char *name)
{
    json_raw(json, name, "[");
}

void json_close_array(struct json *json)
{
    buffer_add_byte(&json->out, ']');
}

void json_text(struct json *json, const char *name, struct text text)
{
    if (text.data)
        quote_repaired(text, begin_value(json, name));
    else
        json_raw(json, name, "null");
}

void json_string(struct json *json, const char *name, const char *string)
{
    json_text(json, name, text_of(string));
}

void json_integer(struct json *json, const char *name, int64_t integer)
{
    buffer_printf(begin_value(json, name), "%lld", (long long)integer);
}

void json_bool(struct json *json, const char *name, bool value)
{
    json_raw(json, name, value ? "true" : "false");
}

void json_number(struct json *json, const char *name, double number)
{
    buffer_printf(begin_value(json, name), "%.3f", number);
}

void json_strings(struct json *json, const char *name, const struct strings *strings)
{
    json_open_array(json, name);
    for (size_t i = 0; i < strings->count; i++)
        json_string(json, NULL, strings->items[i]);
    json_close_array(json);
}

#include "common/base/json.h"

#include "common/base/buffer.h"

#include <stdio.h>
#include <yajl/yajl_gen.h>

struct json {
    yajl_gen generator;
};

struct json *json_new(void)
{
    struct json *json = allocate(1, sizeof *json);
    json->generator = yajl_gen_alloc(NULL);
    return json;
}

char *json_finish(struct json *json)
{
    const unsigned char *data = NULL;
    size_t length = 0;
    yajl_gen_get_buf(json->generator, &data, &length);
    char *text = string_format("%.*s", (int)length, data);
    yajl_gen_free(json->generator);
    free(json);
    return text;
}

void json_print(struct json *json)
{
    CLEANUP(freep) char *text = json_finish(json);
    puts(text);
}

static void add_string(yajl_gen generator, struct text text)
{
    CLEANUP(buffer_free) struct buffer valid = { 0 };
    while (text.length) {
        size_t length = text_valid_length(text);
        buffer_add(&valid, text.data, length);
        if (length < text.length)
            buffer_add_text(&valid, text.data[length++] ? text_of("\uFFFD") : (struct text){ "", 1 });
        text = (struct text){ text.data + length, text.length - length };
    }
    yajl_gen_string(generator, (const unsigned char *)buffer_string(&valid), valid.length);
}

static yajl_gen named(struct json *json, const char *name)
{
    if (name)
        add_string(json->generator, text_of(name));
    return json->generator;
}

void json_open_object(struct json *json, const char *name)
{
    yajl_gen_map_open(named(json, name));
}

void json_close_object(struct json *json)
{
    yajl_gen_map_close(json->generator);
}

void json_open_array(struct json *json, const char *name)
{
    yajl_gen_array_open(named(json, name));
}

void json_close_array(struct json *json)
{
    yajl_gen_array_close(json->generator);
}

void json_text(struct json *json, const char *name, struct text text)
{
    if (text.data)
        add_string(named(json, name), text);
    else
        yajl_gen_null(named(json, name));
}

void json_string(struct json *json, const char *name, const char *string)
{
    json_text(json, name, text_of(string));
}

void json_integer(struct json *json, const char *name, int64_t integer)
{
    yajl_gen_integer(named(json, name), integer);
}

void json_bool(struct json *json, const char *name, bool value)
{
    yajl_gen_bool(named(json, name), value);
}

void json_raw(struct json *json, const char *name, const char *value)
{
    yajl_gen_number(named(json, name), value, strlen(value));
}

void json_number(struct json *json, const char *name, double number)
{
    CLEANUP(freep) char *text = string_format("%.3f", number);
    json_raw(json, name, text);
}

void json_strings(struct json *json, const char *name, const struct strings *strings)
{
    json_open_array(json, name);
    for (size_t i = 0; i < strings->count; i++)
        json_string(json, NULL, strings->items[i]);
    json_close_array(json);
}

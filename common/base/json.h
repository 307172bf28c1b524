/*
 * Writes compact JSON. Start a document with json_new, add values in order, and end it with json_print or
 * json_finish, which free it. Inside an object each value has a name; elsewhere the name is NULL. Nothing
 * fails, and nothing checks that objects and arrays are closed.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/list.h"

/*
 * Appends `text` as a JSON string, escaped exactly as PostgreSQL prints one. Bytes that are not UTF-8 pass
 * unchanged, so that a later check of the value finds them.
 */
void json_quote(struct text text, struct buffer *out);

struct json;

struct json *json_new(void);

/* Prints what was written as one line of standard output, and frees it. */
void json_print(struct json *json);

/* The same as a string, which the caller frees. */
char *json_finish(struct json *json);

void json_open_object(struct json *json, const char *name);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *name);
void json_close_array(struct json *json);

/* Absent text is null. Bytes that are not UTF-8 become U+FFFD. */
void json_text(struct json *json, const char *name, struct text text);
void json_string(struct json *json, const char *name, const char *string);
void json_integer(struct json *json, const char *name, int64_t integer);
void json_bool(struct json *json, const char *name, bool value);
void json_number(struct json *json, const char *name, double number); /* to a thousandth */
void json_strings(struct json *json, const char *name, const struct strings *strings);

/* Text that is JSON already. */
void json_raw(struct json *json, const char *name, const char *value);

/* Lists: taking a JSON array apart, and putting a PostgreSQL array or a JSON one together. */
#pragma once

#include "common/map/converter.h"

struct list_item {
    enum { ITEM_NULL, ITEM_STRING, ITEM_LITERAL /* a number or a boolean */, ITEM_NESTED } kind;
    struct text text; /* a string's content; otherwise JSON */
};

/* A zeroed one is ready. */
struct list_reader {
    struct buffer json, string;
    size_t at;
};

/* False unless `text` is a JSON array that PostgreSQL could hold. */
bool list_open(struct list_reader *reader, struct text text, struct conversion *conversion);

/* The item lives until the next call. */
bool list_next(struct list_reader *reader, struct list_item *item);
void list_reader_free(struct list_reader *reader);

/* A zeroed one is ready. */
struct list_writer {
    struct buffer out, converted, printed;
};

void list_begin(struct list_writer *writer, const struct input_converter *input);

/* An array's items are converted like values of their type, and spelt as PostgreSQL prints them. */
enum value_result list_add(struct list_writer *writer, struct input_converter *input, struct list_item item,
                           bool plain);
struct text list_end(struct list_writer *writer);
void list_writer_free(struct list_writer *writer);

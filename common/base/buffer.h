/*
 * A growing array of bytes. A zeroed buffer is empty and ready, and buffer_free leaves it so. Setting
 * `length` to 0 empties it and keeps its memory. Adding may move `data`, so never add a part of a buffer to
 * itself.
 */
#pragma once

#include "common/base/text.h"

#include <endian.h>

struct buffer {
    char *data;
    size_t length, capacity;
};

void buffer_free(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);

/* Adds an item to a list, with `separator` before it unless the buffer is empty. */
void buffer_list(struct buffer *buffer, const char *separator, const char *format, ...) PRINTF(3, 4);

/* The content with a NUL after it; valid until the buffer changes. */
const char *buffer_string(struct buffer *buffer);

/* Room for `extra` more bytes, which the caller fills before adding to `length`. */
static inline char *buffer_room(struct buffer *buffer, size_t extra)
{
    if (buffer->capacity - buffer->length <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t length)
{
    if (length)
        memcpy(buffer_room(buffer, length), data, length);
    buffer->length += length;
}

static inline void buffer_add_text(struct buffer *buffer, struct text text)
{
    buffer_add(buffer, text.data, text.length);
}

static inline void buffer_add_byte(struct buffer *buffer, uint8_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

/* The content, borrowed until the buffer changes. An empty buffer gives empty text, not absent text. */
static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){ buffer->data ? buffer->data : "", buffer->length };
}

/* Defines store_uN, load_uN and buffer_add_uN. Both PostgreSQL's binary forms and ours are big-endian. */
#define DEFINE_BIG_ENDIAN(bits)                                                        \
    static inline void store_u##bits(void *at, uint##bits##_t value)                   \
    {                                                                                  \
        value = htobe##bits(value);                                                    \
        memcpy(at, &value, sizeof value);                                              \
    }                                                                                  \
    static inline uint##bits##_t load_u##bits(const void *at)                          \
    {                                                                                  \
        uint##bits##_t value;                                                          \
        memcpy(&value, at, sizeof value);                                              \
        return be##bits##toh(value);                                                   \
    }                                                                                  \
    static inline void buffer_add_u##bits(struct buffer *buffer, uint##bits##_t value) \
    {                                                                                  \
        store_u##bits(buffer_room(buffer, sizeof value), value);                       \
        buffer->length += sizeof value;                                                \
    }
DEFINE_BIG_ENDIAN(16)
DEFINE_BIG_ENDIAN(32)
DEFINE_BIG_ENDIAN(64)

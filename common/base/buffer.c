#include "common/base/buffer.h"

#include <sys/param.h>

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    buffer->capacity = MAX(2 * buffer->capacity, buffer->length + extra + 64);
    buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

static PRINTF(2, 0) void add_formatted(struct buffer *buffer, const char *format, va_list arguments)
{
    CLEANUP(freep) char *string = string_vformat(format, arguments);
    buffer_add_text(buffer, text_of(string));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(buffer, format, arguments);
    va_end(arguments);
}

void buffer_list(struct buffer *buffer, const char *separator, const char *format, ...)
{
    if (buffer->length)
        buffer_add_text(buffer, text_of(separator));
    va_list arguments;
    va_start(arguments, format);
    add_formatted(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = '\0';
    return buffer->data;
}

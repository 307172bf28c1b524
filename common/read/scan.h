/* Small tests and cuts of text that the readers share. They are inline because most run for each cell. */
#pragma once

#include "common/base/text.h"

static inline bool starts_with(struct text text, struct text start)
{
    return text.length >= start.length && memcmp(text.data, start.data, start.length) == 0;
}

/* Absent text is the same as empty text. */
static inline bool is_same_text(struct text one, struct text other)
{
    return one.length == other.length && (!one.length || memcmp(one.data, other.data, one.length) == 0);
}

static inline bool is_word(struct text text, const char *word)
{
    return is_same_text(text, text_of(word));
}

/* What follows the first `length` bytes, which the text must have. */
static inline struct text skip_bytes(struct text text, size_t length)
{
    return (struct text){ text.data + length, text.length - length };
}

static inline struct text text_between(const char *start, const char *end)
{
    return (struct text){ start, (size_t)(end - start) };
}

static inline bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Without spaces and tabs at either end. Unlike text_trim, it keeps line ends and no-break spaces. */
static inline struct text without_padding(struct text text)
{
    while (text.length && (text.data[text.length - 1] == ' ' || text.data[text.length - 1] == '\t'))
        text.length--;
    while (text.length && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = skip_bytes(text, 1);
    return text;
}

/*
 * A cursor over text, for the hand-written parsers of this folder. Each `scan_` function here moves past what
 * it names, or gives false or 0 and does not move. To look ahead, copy the scanner, and assign the copy back
 * if it matched. Letters and digits are those of ASCII, whatever the locale.
 */
#pragma once

#include "common/base/text.h"

struct scanner {
    const char *at, *end;
};

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static inline char to_lower(char byte)
{
    return is_upper(byte) ? (char)(byte - 'A' + 'a') : byte;
}

static inline bool is_letter(char byte)
{
    return to_lower(byte) >= 'a' && to_lower(byte) <= 'z';
}

/* -1 for anything but a hexadecimal digit. */
static inline int hex_value(char byte)
{
    char lower = to_lower(byte);
    return is_digit(byte) ? byte - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

static inline struct scanner start_scan(struct text text)
{
    return (struct scanner){ text.data, text.data + text.length };
}

static inline size_t bytes_left(const struct scanner *scan)
{
    return (size_t)(scan->end - scan->at);
}

static inline bool at_end(const struct scanner *scan)
{
    return scan->at == scan->end;
}

/* NUL past the end. */
static inline char peek(const struct scanner *scan, size_t ahead)
{
    return ahead < bytes_left(scan) ? scan->at[ahead] : '\0';
}

static inline bool scan_byte(struct scanner *scan, char byte)
{
    if (at_end(scan) || *scan->at != byte)
        return false;
    scan->at++;
    return true;
}

static inline bool scan_string(struct scanner *scan, const char *string)
{
    size_t length = strlen(string);
    if (length > bytes_left(scan) || memcmp(scan->at, string, length) != 0)
        return false;
    scan->at += length;
    return true;
}

/* A whole word, given in lower case and written in any. */
static inline bool scan_word(struct scanner *scan, const char *word)
{
    size_t length = 0;
    for (; word[length]; length++)
        if (to_lower(peek(scan, length)) != word[length])
            return false;
    if (is_letter(peek(scan, length)))
        return false;
    scan->at += length;
    return true;
}

/* One space: plain, no-break, thin or narrow no-break. */
static inline bool scan_space(struct scanner *scan)
{
    return scan_byte(scan, ' ') ||
           ((uint8_t)peek(scan, 0) >= 0x80 &&
            (scan_string(scan, "\u00a0") || scan_string(scan, "\u2009") || scan_string(scan, "\u202f")));
}

static inline bool scan_spaces(struct scanner *scan)
{
    const char *start = scan->at;
    while (scan_space(scan))
        continue;
    return scan->at != start;
}

/* A hyphen or the minus sign. */
static inline bool scan_minus(struct scanner *scan)
{
    return scan_byte(scan, '-') || scan_string(scan, "\u2212");
}

/* Appends up to `most` digits to `*value`, and gives their count. More than 19 digits overflow it. */
static inline size_t scan_digits_onto(struct scanner *scan, size_t most, uint64_t *value)
{
    const char *start = scan->at, *at = start, *end = most < bytes_left(scan) ? start + most : scan->end;
    uint64_t sum = *value;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    scan->at = at;
    return (size_t)(at - start);
}

/* Reads a number of up to `most` digits, at most 9, and gives their count. */
static inline size_t scan_int(struct scanner *scan, size_t most, int *value)
{
    uint64_t sum = 0;
    size_t count = scan_digits_onto(scan, most, &sum);
    *value = (int)sum;
    return count;
}

static inline bool scan_two_digits(struct scanner *scan, int *value)
{
    if (bytes_left(scan) < 2 || !is_digit(scan->at[0]) || !is_digit(scan->at[1]))
        return false;
    *value = (scan->at[0] - '0') * 10 + (scan->at[1] - '0');
    scan->at += 2;
    return true;
}

/* The one or two digits of a day, month or hour. */
static inline bool scan_short_int(struct scanner *scan, int *value)
{
    return scan_two_digits(scan, value) || scan_int(scan, 1, value);
}

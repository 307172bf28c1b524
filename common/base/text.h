/* Borrowed runs of bytes, which may hold anything that a supplier wrote. */
#pragma once

#include "common/base/base.h"

#include <string.h>

struct text {
    const char *data; /* NULL: absent */
    size_t length;
};

static inline struct text text_of(const char *string)
{
    return (struct text){ string, string ? strlen(string) : 0 };
}

/* Without spaces, tabs, line ends and no-break spaces at either end. */
struct text text_trim(struct text text);

/*
 * Takes what precedes the next separator, trimmed. After the last piece, `rest` is absent.
 * A separator after a backslash does not cut, as WooCommerce and Magento write it: see text_unescape.
 */
struct text text_cut(struct text *rest, const char *separator);

/* Drops the backslash of each escaped separator. The result is `piece`, or replaces `out`, which may hold it.
 */
struct buffer;
struct text text_unescape(struct text piece, const char *separator, struct buffer *out);

/* The length of the longest prefix that is UTF-8 without NUL, as PostgreSQL's text must be. */
size_t text_valid_length(struct text text);

/* Writes one printable UTF-8 line: controls and stray bytes are escaped, and the excess becomes "...". */
void text_show_in(struct text text, char *out, size_t size);

enum { PROBLEM_BYTES = 512 };

/* Says why a record is rejected, as `text_show_in` would. The first reason stands. */
void problem_note(char problem[PROBLEM_BYTES], const char *format, ...) PRINTF(2, 3);

/* A clipped value for a message; it lives to the end of the enclosing block. */
#define TEXT_SHOW(text) text_show((text), (char[TEXT_SHOWN_SIZE]){ 0 })
enum { TEXT_SHOWN_SIZE = 84 };
const char *text_show(struct text text, char out[static TEXT_SHOWN_SIZE]);

/* A name reduced to its letters and digits, case-folded, so that "Unit Price" equals "unit_price". */
char *name_fold(const char *name);

/* Keeps in `*nearest` whichever of it (NULL at first) and `candidate` is fewer edits from `name`. */
void name_keep_nearest(const char *name, const char *candidate, const char **nearest);

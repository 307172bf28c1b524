/*
 * `struct text` is a view of bytes that something else owns. It has no NUL at its end and need not be UTF-8,
 * because it may be anything that a supplier wrote. Absent text (SQL's NULL) differs from empty text.
 */
#pragma once

#include "common/base/base.h"

#include <string.h>

struct buffer;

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

/*
 * Drops the backslash of each escaped separator. Gives `piece` itself if it has no backslash; otherwise the
 * result replaces the content of `out`. `piece` may point into `out`.
 */
struct text text_unescape(struct text piece, const char *separator, struct buffer *out);

/* The length of the longest prefix that is UTF-8 without NUL, as PostgreSQL's text must be. */
size_t text_valid_length(struct text text);

/* Writes one printable UTF-8 line: controls and stray bytes are escaped, and the excess becomes "...". */
void text_show_in(struct text text, char *out, size_t size);

enum { PROBLEM_BYTES = 512 };

/* Writes why a record is rejected, escaped by text_show_in, unless `problem` has a reason already. */
void problem_note(char problem[PROBLEM_BYTES], const char *format, ...) PRINTF(2, 3);

/* A clipped value for a message; it lives to the end of the enclosing block. */
#define TEXT_SHOW(text) text_show((text), (char[TEXT_SHOWN_SIZE]){ 0 })
enum { TEXT_SHOWN_SIZE = 84 };
const char *text_show(struct text text, char out[static TEXT_SHOWN_SIZE]);

/*
 * A name reduced to its letters and digits and case-folded, so that "Unit Price" equals "unit_price". The
 * caller frees it.
 */
char *name_fold(const char *name);

/*
 * For "did you mean": sets `*nearest` to `candidate` if that is fewer edits away from `name`. Start with NULL
 * and call it for each candidate.
 */
void name_keep_nearest(const char *name, const char *candidate, const char **nearest);

/*
 * Carries bytes that are not text through a file of rejects, as "<byte E9>". Written as they are, a
 * spreadsheet would turn each into U+FFFD, which is valid text and would be imported.
 */
#pragma once

#include "common/base/buffer.h"

/* Appends valid UTF-8 without NUL or U+FFFD. */
void byte_marks_write(struct text value, struct buffer *out);

/*
 * Undoes byte_marks_write. Returns `cell` if it has no mark; else overwrites `out` and returns its content.
 */
struct text byte_marks_read(struct text cell, struct buffer *out);

/* Whether an editor has put U+FFFD in place of something that it could not read. */
bool has_replacement_character(struct text cell);

/* The characters that give CSV text its structure: delimiter, quote and escape. */
#pragma once

#include "common/base/buffer.h"
#include "common/read/feed.h"

struct dialect {
    char delimiter;     /* 0: yet to be found */
    char quote, escape; /* 0: there is none */
};

/* Reads the settings of those names. Fails with ERROR_CONFIG on a value that cannot work. */
MUST_CHECK bool dialect_from(const struct feed_settings *settings, struct dialect *dialect,
                             struct error *err);
bool dialect_allows_delimiter(struct dialect dialect, char delimiter);

/*
 * libcsv knows no escapes, so each escaped character is hidden from it as two bytes: the escape and a digit.
 * Overwrites `out` with the masked line, and returns whether the line's end was escaped.
 */
bool dialect_mask(struct dialect dialect, struct text line, struct buffer *out);

/* Appends a cell of masked text with the escaped characters put back. */
void dialect_unmask(struct dialect dialect, struct text cell, struct buffer *out);

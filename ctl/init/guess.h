/*
 * Guesses the narrowest column type that would lose nothing of a field's values. Each value given to
 * guess_add rules out the types that cannot take it, and guess_type picks from the rest.
 */
#pragma once

#include "common/value/value.h"
#include "ctl/init/naming.h"

/* A zeroed one is ready. */
struct guess {
    unsigned ruled_out; /* a bit for each kind of value */
    unsigned number_evidence, date_evidence;
    bool ambiguous_points, ambiguous_commas, ambiguous_dates; /* as 1.234, 1,234 or 03/04/2000 */
    bool any, has_offsets, has_words;
    size_t longest;
};

/* `is_literal`: the format itself says that it is a number or a boolean. */
void guess_add(struct guess *guess, struct text value, bool is_literal);

struct guessed_type {
    const char *type;
    const char *decimal, *date_format; /* the settings that the values call for, or NULL */
    const char *doubt;                 /* why it is text after all, or NULL */
};

/* The strings in the result are static. A field whose name suggests an identifier is text or uuid. */
struct guessed_type guess_type(const struct guess *guess, const char *field, bool point_is_usual);

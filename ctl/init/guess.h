/* The narrowest column type that would lose nothing of a field's values. */
#pragma once

#include "common/value/value.h"

/* A zeroed one is ready. */
struct guess {
    unsigned ruled_out; /* a bit for each kind of value */
    unsigned number_evidence, date_evidence;
    bool open_points, open_commas, open_dates; /* it has values with two readings */
    bool any, has_offsets, has_words;
    size_t longest;
};

/* `is_literal`: the format itself says that it is a number or a boolean. */
void guess_add(struct guess *guess, struct text value, bool is_literal);

struct verdict {
    const char *type;
    const char *decimal, *date_format; /* the settings that the values call for, or NULL */
    const char *doubt;                 /* why it is text after all, or NULL */
};

struct verdict guess_verdict(const struct guess *guess, const char *field, bool point_is_usual);

/* Lower is likelier to name a key; NOT_FOUND if the name does not speak of an identifier at all. */
size_t guess_identifier_rank(const char *field);

/* Whether it names an EAN or the like, which not every article has. */
bool guess_is_barcode(const char *field);

/* Whether a URL's path has only words that are usual there. Any other word may be a token. */
bool guess_has_no_secret(const char *path);

/* "unitPrice (net)" as "unit_price_net". The caller frees it. */
char *guess_snake_case(const char *name);

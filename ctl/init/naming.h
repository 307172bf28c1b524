/* What the words in a name suggest: a column's name, a key, or that a URL is safe to print. */
#pragma once

#include "common/base/list.h"

/* Lower is likelier to name a key; NOT_FOUND if the name does not speak of an identifier at all. */
size_t naming_identifier_rank(const char *field);

/* Whether it names an EAN or the like, which not every article has. */
bool naming_is_barcode(const char *field);

/* Whether a URL's path has only words that are usual there. Any other word may be a token. */
bool naming_has_no_secret(const char *path);

/* "unitPrice (net)" as "unit_price_net". The caller frees it. */
char *naming_snake_case(const char *name);

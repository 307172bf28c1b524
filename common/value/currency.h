/* The currency signs and codes that may stand beside a number. */
#pragma once

#include "common/base/text.h"

/* The setting `currency` that lets a column mix them. */
#define CURRENCY_ANY "any"

/* The length of the one that `text` starts with, or 0. */
size_t currency_length(struct text text);

/* Whether `sign` may stand for all that `other` may: "$" covers "USD" and "US$", and "€" and "EUR" each
 * other. */
bool currency_covers(const char *sign, const char *other);

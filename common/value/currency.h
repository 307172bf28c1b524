/* The currency signs and codes that may stand beside a number. */
#pragma once

#include "common/base/text.h"

/* The value of the setting `currency` that lets a column mix currencies. */
#define CURRENCY_ANY "any"

/* The length in bytes of the currency that `text` starts with, or 0. */
size_t currency_length(struct text text);

/*
 * Whether `sign` can mean every currency that `other` can mean. "$" covers "USD" and "US$", but not the
 * reverse. "€" and "EUR" cover each other.
 */
bool currency_covers(const char *sign, const char *other);

/* Keeps a column to one currency: that of its setting, or else the one that most of its values have. */
#pragma once

#include "common/value/value.h"

/* The signs and codes that a column's values have had. A zeroed one is empty and ready. */
struct currencies {
    struct currency_use {
        char *sign;
        uint64_t count;
        unsigned
            evidence; /* kept apart, since a price in dollars does not tell how those in euros are written */
        bool is_allowed;
    } * items;
    size_t count;
};

/* Takes the currency and the evidence of the conversion's value, and refuses it if it cannot be `wanted`,
 * which may be NULL or "any". */
enum value_result currencies_admit(struct currencies *seen, const char *wanted,
                                   struct conversion *conversion);

/* What the values in an allowed currency have shown. */
unsigned currencies_evidence(const struct currencies *seen);

/* NULL if there was none. Of equals, the first. */
const char *currencies_commonest(const struct currencies *seen);

/* Call when `wanted` changes. False if a value so far had another currency. */
bool currencies_restrict(struct currencies *seen, const char *wanted);

void currencies_free(struct currencies *seen);

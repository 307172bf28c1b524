/*
 * Extra checks for values in a key. A damaged key does more harm than another damaged value, because it
 * updates the wrong row or adds a duplicate. Each check gives VALUE_OK, or VALUE_INVALID with the reason.
 */
#pragma once

#include "common/value/value.h"

/* Refuses a code that a spreadsheet has turned into 4,00638E+12. `text` is not empty. */
enum value_result key_check_exponent(struct conversion *conversion, const struct codec *codec,
                                     struct text text);

/*
 * Refuses text with an invisible character at either end, other than a space or a tab. The character is not
 * simply dropped, because the table may have a row with it, which would then get a duplicate. `text` is not
 * empty.
 */
enum value_result key_check_ends(struct conversion *conversion, struct text text);

/* Damage that makes a key name another row than the one that was meant. */
#pragma once

#include "common/value/value.h"

/* Refuses a code that a spreadsheet has turned into 4,00638E+12. `text` is not empty. */
enum value_result key_check_exponent(struct conversion *conversion, const struct codec *codec,
                                     struct text text);

/*
 * Refuses text with an invisible character at either end, other than a space or a tab. Dropping the character
 * would duplicate a row that is stored with it. `text` is not empty.
 */
enum value_result key_check_ends(struct conversion *conversion, struct text text);

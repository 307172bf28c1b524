/* Turns the binary form of a value back into text, for the items of an array and for writer plugins. */
#pragma once

#include "common/value/value.h"

/*
 * Appends text that PostgreSQL reads as the same value. Gives false and appends nothing for types such as
 * text, uuid and json, where the feed's own text already is that.
 */
bool value_print(const struct codec *codec, struct text bytes, struct buffer *out);

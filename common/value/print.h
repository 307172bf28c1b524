/* Values as text again, for the items of an array or a JSON document. */
#pragma once

#include "common/value/value.h"

/* Appends what PostgreSQL reads as the same value. False if the feed's own text will do. */
bool value_print(const struct codec *codec, struct text bytes, struct buffer *out);

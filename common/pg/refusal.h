/* Which failures to connect call for a change of settings, and not for patience. */
#pragma once

#include <stdbool.h>

/* `message` is libpq's, in its verbose form. */
bool refusal_is_lasting(const char *message);

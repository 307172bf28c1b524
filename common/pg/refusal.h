/* Tells failures to connect that need a change of settings from outages, which are worth waiting out. */
#pragma once

#include <stdbool.h>

/* True if trying again cannot help. `message` is libpq's error message at PQERRORS_VERBOSE. */
bool refusal_is_lasting(const char *message);

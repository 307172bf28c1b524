/* ${NAME} in a setting's value: a variable of the instance, else of the environment. */
#pragma once

#include "common/config/instances.h"

/*
 * Appends `text` with each ${NAME} replaced; $${ is a literal ${. A value that goes into the user or password
 * of a URL is percent-encoded. `instance` may be NULL. An unset variable is an ERROR_CONFIG.
 */
MUST_CHECK bool expand_variables(const char *text, const struct instance *instance, struct buffer *out,
                                 struct error *err);

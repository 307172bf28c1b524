/* ${NAME} in a setting's value: a variable of the instance, else of the environment. */
#pragma once

#include "common/config/instances.h"

/* Appends `text` with each ${NAME} replaced; $${ is a literal ${. `instance` may be NULL. */
MUST_CHECK bool expand_variables(const char *text, const struct instance *instance, struct buffer *out,
                                 struct error *err);

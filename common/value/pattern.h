/* Reads dates by a `date_format` that is a pattern, such as "%d/%m/%Y" or "DD/MM/YYYY". */
#pragma once

#include "common/value/moment.h"

/* Compiles either style for pattern_read. The caller frees the result. A wrong setting is an ERROR_CONFIG. */
char *pattern_compile(const char *setting, struct error *err);

/*
 * False if the text does not match. The time is optional either way: the text may leave out the time that the
 * pattern has, or add one that the pattern lacks.
 */
bool pattern_read(const char *pattern, struct text text, struct date_parts *parts);

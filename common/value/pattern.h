/* A `date_format` that spells out the notation: "%d/%m/%Y" or "DD/MM/YYYY". */
#pragma once

#include "common/value/moment.h"

/* Checks the setting and reduces either style to %-fields, in a string for the caller to free. */
char *pattern_compile(const char *setting, struct error *err);

/* False if the text has another shape. A date may come without the pattern's time, or with one it lacks. */
bool pattern_read(const char *pattern, struct text text, struct written *written);

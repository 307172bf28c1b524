/* The currency signs and codes that may stand beside a number. */
#pragma once

#include "common/base/text.h"

/* The length of the one that `text` starts with, or 0. */
size_t currency_length(struct text text);

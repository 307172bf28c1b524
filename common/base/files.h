/* Small files that are read at once. */
#pragma once

#include "common/base/error.h"

/* A text file's content, without a byte-order mark. A failure is an ERROR_FAILED. The caller frees it. */
char *file_load(const char *path, struct error *err);

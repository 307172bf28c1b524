/* Reads small files, such as the configuration and tokens, into memory at once. */
#pragma once

#include "common/base/error.h"

#include <stdio.h>

DEFINE_CLEANUP(FILE *, fclose)

/* A text file's content, without a byte-order mark. A failure is an ERROR_FAILED. The caller frees it. */
char *file_load(const char *path, struct error *err);

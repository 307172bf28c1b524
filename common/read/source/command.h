/* A program's standard output as a source. The last read fails unless the program exits with status 0. */
#pragma once

#include "common/base/list.h"
#include "common/read/source/source.h"

/* Runs it in `folder`, which may be NULL. Closing the source ends the program if it still runs. */
MUST_CHECK struct source *command_open(const struct strings *arguments, const char *folder,
                                       struct waiter waiter, struct error *err);

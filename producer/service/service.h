/* feedd-producer --serve. */
#pragma once

#include "producer/run/import.h"

/* Until a signal ends it. */
MUST_CHECK bool serve(const struct config *config, const struct import_options *options, const char *address,
                      struct error *err);

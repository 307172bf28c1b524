/* The configured broker, for looking at its queues. */
#pragma once

#include "common/config/config.h"

/* NULL if no broker is configured, or it cannot be reached. The caller closes it. */
static inline struct inspector *config_inspector(const struct config *config, struct error *err)
{
    return config_require_broker(config, err) ? inspector_open(&config->broker, err) : NULL;
}

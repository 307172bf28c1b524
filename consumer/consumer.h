/* The consume loop. */
#pragma once

#include "common/config/config.h"

struct consumer_options {
    struct selection selection;
    struct strings queues; /* of the selection, each once */
    uint64_t prefetch;     /* 0: what suits each queue */
    uint64_t row_limit;    /* 0: none */
    bool until_empty;
};

/* True if it ended as asked: by a signal, the limit or an empty queue. */
MUST_CHECK bool consume(const struct config *config, const struct consumer_options *options,
                        struct error *err);

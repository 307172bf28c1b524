/* The consume loop. */
#pragma once

#include "common/config/config.h"

struct consumer_options {
    struct selection selection;
    struct strings queues; /* of the selection, each once */
    uint64_t prefetch;     /* 0: what suits each queue */
    uint64_t row_limit;    /* 0: none */
    bool until_empty;
    /* Asked between chunks and in outages: whether it is to make way for a new configuration. May be NULL. */
    bool (*is_outdated)(void *context);
    void *context;
};

/* Finds the faults that show without a connection. */
MUST_CHECK bool consumer_check(const struct config *config, const struct selection *selection,
                               struct error *err);

/* True if it ended as asked: by a signal, the limit, an empty queue or a new configuration. */
MUST_CHECK bool consume(const struct config *config, const struct consumer_options *options,
                        struct error *err);

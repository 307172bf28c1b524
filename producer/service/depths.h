/* The queues' depths, asked of the broker at most once a second however many want to know. */
#pragma once

#include "common/config/config.h"

struct depths *depths_new(void);
void depths_free(struct depths *depths);

struct depth {
    struct queue_state queue, errors;
};

/* By the place of each resource's first instance; NULL while the broker is away. The caller frees them. */
struct depth *depths_get(struct depths *depths, const struct config *config);

/* What the service's threads share. */
#pragma once

#include "producer/run/import.h"

#include <pthread.h>

enum { MOST_CONNECTIONS = 256, MOST_STREAMS = 192, POOL_SIZE = 4 };

struct service {
    const struct config *_Atomic config;
    const struct import_options *options;
    char *folder;
    const char *_Atomic token;
    struct scheduler *scheduler;
    struct subjects *subjects;
    struct depths *depths;
    struct pool *pool;
};

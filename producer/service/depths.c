#include "producer/service/depths.h"

#include <pthread.h>

enum { FRESH_MS = 1000 };

struct depths {
    pthread_mutex_t mutex;
    const struct config *config;
    struct depth *known;
    int64_t asked_ms;
};

struct depths *depths_new(void)
{
    struct depths *depths = allocate(1, sizeof *depths);
    pthread_mutex_init(&depths->mutex, NULL);
    return depths;
}

void depths_free(struct depths *depths)
{
    free(depths->known);
    free(depths);
}

static struct depth *ask(const struct config *config)
{
    const struct resources *resources = &config->resources;
    /* A silent broker must not hold up the page, or the other metrics, for long. */
    struct broker_settings impatient = config->broker;
    impatient.heartbeat_ms = FRESH_MS;
    struct error ignored;
    CLEANUP(inspector_closep)
    struct inspector *inspector =
        config_require_broker(config, &ignored) ? inspector_open(&impatient, &ignored) : NULL;
    CLEANUP(freep) struct depth *found = allocate(resources->count + 1, sizeof *found);
    for (size_t i = 0; inspector && i < resources->count; i += resources_count_instances(resources, i))
        if (!inspector_pair(inspector, resources->items[i].queue, &found[i].queue, &found[i].errors,
                            &ignored))
            return NULL;
    return inspector ? TAKE(found) : NULL;
}

struct depth *depths_get(struct depths *depths, const struct config *config)
{
    pthread_mutex_lock(&depths->mutex);
    if (depths->config != config || clock_ms() - depths->asked_ms > FRESH_MS) {
        free(depths->known);
        depths->known = ask(config);
        depths->config = config;
        depths->asked_ms = clock_ms();
    }
    struct depth *copy = depths->known ? allocate(config->resources.count + 1, sizeof *copy) : NULL;
    if (copy)
        memcpy(copy, depths->known, config->resources.count * sizeof *copy);
    pthread_mutex_unlock(&depths->mutex);
    return copy;
}

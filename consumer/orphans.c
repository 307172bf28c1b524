#include "consumer/orphans.h"

#include "common/base/log.h"
#include "common/ledger/queues.h"

static bool is_named(const struct config *config, const char *queue)
{
    for (size_t i = 0; i < config->resources.count; i++)
        if (strcmp(config->resources.items[i].queue, queue) == 0)
            return true;
    return false;
}

bool orphans_adopt(const struct config *config, struct db *db, const struct strings *own,
                   const struct strings *current, struct strings *next, struct error *err)
{
    CLEANUP(strings_free) struct strings awaited = { 0 };
    CLEANUP(inspector_closep) struct inspector *inspector = NULL;
    if (!queues_awaited(db, own, &awaited, err))
        return false;
    for (size_t i = 0; i < own->count; i++)
        strings_add(next, own->items[i]);
    for (size_t i = 0; i < awaited.count; i++) {
        const char *queue = awaited.items[i];
        struct queue_state state = { 0 };
        if (is_named(config, queue))
            continue;
        if (!strings_has(current, queue)) {
            inspector = inspector ?: inspector_open(&config->broker, err);
            if (!inspector || !inspector_queue(inspector, queue, &state, err))
                return false;
            if (state.consumers)
                continue;
            log_info("consuming %s too: no resource names it, and runs wait for one of its runs", queue);
        }
        strings_add(next, queue);
    }
    return true;
}

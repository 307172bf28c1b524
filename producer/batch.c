#include "producer/batch.h"

#include "common/base/handoff.h"
#include "common/feed/share.h"

#include <sys/param.h>

/* An instance's imports are DUE once one has read, and go first: so few shared copies are kept at a time. */
enum stage { WAITING, DUE, STARTING, STARTED };

struct batch {
    const struct config *config;
    struct import *imports;
    enum stage *stages;
    size_t count;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

static bool are_of_other_instances(const struct resource *one, const struct resource *other)
{
    return one->instance && other->instance && strcmp(one->instance, other->instance) != 0;
}

static void make_instance_due(struct batch *batch, const char *instance)
{
    for (size_t i = 0; instance && i < batch->count; i++) {
        const char *own = batch->imports[i].resource->instance;
        if (batch->stages[i] == WAITING && own && strcmp(own, instance) == 0)
            batch->stages[i] = DUE;
    }
}

/* A parent must have its run's number first, since that is what orders them. */
static bool may_start(const struct batch *batch, size_t place)
{
    for (size_t i = 0; i < place; i++)
        if (batch->stages[i] != STARTED &&
            !are_of_other_instances(batch->imports[place].resource, batch->imports[i].resource) &&
            strings_has(&batch->imports[place].resource->after, batch->imports[i].resource->name))
            return false;
    return true;
}

/* NOT_FOUND once none is left. Call with the mutex held. */
static size_t await_next(struct batch *batch)
{
    for (;; pthread_cond_wait(&batch->changed, &batch->mutex)) {
        for (size_t i = 0; i < batch->count; i++)
            if (batch->stages[i] == DUE && may_start(batch, i))
                return i;
        bool any_waits = false;
        for (size_t i = 0; i < batch->count; i++) {
            if (batch->stages[i] == WAITING && may_start(batch, i))
                return i;
            any_waits |= batch->stages[i] < STARTING;
        }
        if (!any_waits)
            return NOT_FOUND;
    }
}

static void start_imports(struct batch *batch, struct db *db)
{
    pthread_mutex_lock(&batch->mutex);
    for (size_t next; (next = await_next(batch)) != NOT_FOUND;) {
        batch->stages[next] = STARTING;
        pthread_mutex_unlock(&batch->mutex);
        import_start(&batch->imports[next], db);
        pthread_mutex_lock(&batch->mutex);
        batch->stages[next] = STARTED;
        make_instance_due(batch, batch->imports[next].resource->instance);
        pthread_cond_broadcast(&batch->changed);
    }
    pthread_mutex_unlock(&batch->mutex);
}

static struct db *new_db(const struct config *config)
{
    return db_new(config->database, config->broker.heartbeat_ms, (struct waiter){ 0 });
}

static void *run_reader(void *context)
{
    struct batch *batch = context;
    CLEANUP(db_freep) struct db *db = new_db(batch->config);
    start_imports(batch, db);
    return NULL;
}

static void await_started(struct batch *batch, size_t place)
{
    pthread_mutex_lock(&batch->mutex);
    while (batch->stages[place] != STARTED)
        pthread_cond_wait(&batch->changed, &batch->mutex);
    pthread_mutex_unlock(&batch->mutex);
}

static enum exit_status worse(enum exit_status one, enum exit_status other)
{
    static const int badness[] = { [EXIT_OK] = 0, [EXIT_REJECTS] = 1, [EXIT_FAILED] = 2, [EXIT_CONFIG] = 3 };
    return badness[other] > badness[one] ? other : one;
}

enum exit_status import_all(const struct config *config, const struct selection *selection,
                            const struct import_options *options,
                            void (*report)(const struct import *, void *), void *context)
{
    CLEANUP(freep) struct import *imports = allocate(selection->count, sizeof *imports);
    CLEANUP(freep) enum stage *stages = allocate(selection->count, sizeof *stages);
    CLEANUP(feed_share_freep) struct feed_share *share = feed_share_new();
    for (size_t i = 0; i < selection->count; i++) {
        imports[i] = (struct import){ config, selection->items[i], .options = options, .share = share };
        import_expect(&imports[i]);
    }
    struct batch batch = {
        config, imports, stages, selection->count, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER
    };
    CLEANUP(db_freep) struct db *db = new_db(config);
    /* A single feed needs neither another thread nor another connection. */
    size_t wanted = selection->count > 1 ? MIN(options->parallel, selection->count) : 0, readers = 0;
    CLEANUP(freep) pthread_t *threads = allocate(wanted, sizeof *threads);
    while (readers < wanted && thread_start(&threads[readers], run_reader, &batch, &(struct error){ 0 }))
        readers++;
    if (!readers)
        start_imports(&batch, db);
    enum exit_status status = EXIT_OK;
    for (size_t i = 0; i < selection->count; i++) {
        await_started(&batch, i);
        import_finish(&imports[i], db);
        report(&imports[i], context);
        status = worse(status, import_status(&imports[i]));
        import_free(&imports[i]);
    }
    while (readers)
        pthread_join(threads[--readers], NULL);
    return status;
}

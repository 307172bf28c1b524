#include "common/base/handoff.h"

#include <time.h>

enum { SLOTS = 4, OUTSIZED_BYTES = 2 << 20 };

struct handoff {
    handoff_work *work;
    void *context;
    struct waiter waiter;
    pthread_t *threads;
    size_t most_workers, started, numbered; /* `numbered` gives each new worker its number */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct buffer slots[SLOTS]; /* a ring, filled at `given` and emptied at `taken` */
    size_t given, taken, done;  /* buffers so far */
    bool closing, failed;
    struct error failure;
};

struct handoff *handoff_new(size_t workers, handoff_work *work, void *context, struct waiter waiter)
{
    struct handoff *handoff = allocate(1, sizeof *handoff);
    *handoff = (struct handoff){ work,
                                 context,
                                 waiter,
                                 allocate(workers, sizeof(pthread_t)),
                                 workers,
                                 .mutex = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER };
    return handoff;
}

static void swap_with_slot(struct handoff *handoff, size_t turn, struct buffer *buffer)
{
    struct buffer other = handoff->slots[turn % SLOTS];
    handoff->slots[turn % SLOTS] = *buffer;
    *buffer = other;
    pthread_cond_broadcast(&handoff->changed);
}

static void *run_worker(void *context)
{
    struct handoff *handoff = context;
    CLEANUP(buffer_free) struct buffer bytes = { 0 };
    pthread_mutex_lock(&handoff->mutex);
    for (size_t worker = handoff->numbered++; !handoff->closing && !handoff->failed;) {
        if (handoff->taken == handoff->given) {
            pthread_cond_wait(&handoff->changed, &handoff->mutex);
            continue;
        }
        swap_with_slot(handoff, handoff->taken++, &bytes);
        pthread_mutex_unlock(&handoff->mutex);
        struct error err;
        bool worked = handoff->work(handoff->context, worker, buffer_text(&bytes), &err);
        /* Buffers circulate, so a few huge rows would otherwise leave all of them huge. */
        if (bytes.length > OUTSIZED_BYTES)
            buffer_free(&bytes);
        pthread_mutex_lock(&handoff->mutex);
        if (!worked && !handoff->failed)
            handoff->failure = err;
        handoff->failed |= !worked;
        handoff->done++;
        pthread_cond_broadcast(&handoff->changed);
    }
    pthread_mutex_unlock(&handoff->mutex);
    return NULL;
}

/* Waits until `*counter` is at most `slack` behind `given`. The caller has locked the mutex. */
static bool await(struct handoff *handoff, const size_t *counter, size_t slack, struct error *err)
{
    while (!handoff->failed && handoff->given - *counter > slack) {
        int64_t until_ms = clock_ms() + WAIT_TICK_MS;
        pthread_cond_clockwait(&handoff->changed, &handoff->mutex, CLOCK_MONOTONIC,
                               &(struct timespec){ until_ms / 1000, until_ms % 1000 * 1000000 });
        if (!waiter_tick(handoff->waiter, err))
            return false;
    }
    if (handoff->failed)
        *err = handoff->failure;
    return !handoff->failed;
}

static bool add_worker(struct handoff *handoff, struct error *err)
{
    bool started = thread_start(&handoff->threads[handoff->started], run_worker, handoff, err);
    handoff->started += started;
    return started;
}

bool handoff_give(struct handoff *handoff, struct buffer *buffer, struct error *err)
{
    bool outsized = buffer->length > OUTSIZED_BYTES;
    pthread_mutex_lock(&handoff->mutex);
    bool has_room = await(handoff, &handoff->taken, SLOTS - 1, err);
    if (has_room)
        swap_with_slot(handoff, handoff->given++, buffer);
    bool needs_worker =
        handoff->given - handoff->done > handoff->started && handoff->started < handoff->most_workers;
    pthread_mutex_unlock(&handoff->mutex);
    buffer->length = 0;
    /* Waiting for a huge buffer to be finished keeps more than one from being in memory. */
    return has_room && (!needs_worker || add_worker(handoff, err)) &&
           (!outsized || handoff_drain(handoff, err));
}

bool handoff_drain(struct handoff *handoff, struct error *err)
{
    pthread_mutex_lock(&handoff->mutex);
    bool drained = await(handoff, &handoff->done, 0, err);
    pthread_mutex_unlock(&handoff->mutex);
    return drained;
}

void handoff_free(struct handoff *handoff)
{
    pthread_mutex_lock(&handoff->mutex);
    handoff->closing = true;
    pthread_cond_broadcast(&handoff->changed);
    pthread_mutex_unlock(&handoff->mutex);
    for (size_t i = 0; i < handoff->started; i++)
        pthread_join(handoff->threads[i], NULL);
    for (size_t i = 0; i < SLOTS; i++)
        buffer_free(&handoff->slots[i]);
    free(handoff->threads);
    free(handoff);
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct error *err)
{
    int problem = pthread_create(thread, NULL, run, context);
    return !problem ||
           fail(err, ERROR_FAILED, "cannot start a thread: %s; raise the limit on tasks or memory",
                strerror(problem));
}

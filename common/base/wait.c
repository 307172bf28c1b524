#include "common/base/wait.h"

#include "common/base/log.h"
#include "common/base/supervisor.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <xxhash.h>

enum { FIRST_DELAY_MS = 50, LONGEST_DELAY_MS = 3000 };

static atomic_bool stopping;

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool waiter_tick(struct waiter waiter, struct error *err)
{
    supervisor_tick();
    return !waiter.tick || waiter.tick(waiter.context, err);
}

enum wait_result wait_for_fd(int fd, short events, int64_t timeout_ms, struct waiter waiter,
                             struct error *err)
{
    int64_t deadline = timeout_ms < 0 ? INT64_MAX : clock_ms() + timeout_ms;
    for (;;) {
        if (!waiter_tick(waiter, err))
            return WAIT_ABORTED;
        int64_t left = MAX(deadline - clock_ms(), 0);
        struct pollfd watched = { .fd = fd, .events = events };
        if (poll(&watched, 1, (int)MIN(left, WAIT_TICK_MS)) > 0)
            return WAIT_READY;
        if (clock_ms() >= deadline)
            return WAIT_TIMEOUT;
    }
}

bool wait_ms(int64_t duration_ms, struct waiter waiter, struct error *err)
{
    return wait_for_fd(-1, 0, duration_ms, waiter, err) != WAIT_ABORTED;
}

static void note_stop(int signal_number)
{
    (void)signal_number;
    stopping = true;
}

void stop_on_signals(void)
{
    struct sigaction action = { .sa_handler = note_stop, .sa_flags = SA_RESTART | (int)SA_RESETHAND };
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then reported like a full disk */
}

bool stop_requested(void)
{
    return stopping;
}

bool stop_tick(void *unused, struct error *err)
{
    (void)unused;
    return !stopping || fail(err, ERROR_STOPPED, "stopped by a signal");
}

bool retry_after(struct retry *retry, struct error *err)
{
    if (err->kind != ERROR_TRANSIENT)
        return false;
    if (!retry->first_failure_ms)
        retry->first_failure_ms = clock_ms();
    int64_t left = retry->limit_ms ? retry->first_failure_ms + retry->limit_ms - clock_ms() : INT64_MAX;
    if (left <= 0)
        return fail(err, ERROR_FAILED, "gave up after %lld s (give_up_after): %s",
                    (long long)retry->limit_ms / 1000, err->message);
    uint64_t hash = XXH3_64bits(err->message, strlen(err->message));
    if (hash != retry->logged_hash)
        log_warning("%s; trying again", err->message);
    retry->logged_hash = hash;
    retry->delay_ms = MIN(MAX(2 * retry->delay_ms, FIRST_DELAY_MS), LONGEST_DELAY_MS);
    int64_t delay = retry->delay_ms / 2 + arc4random_uniform((uint32_t)retry->delay_ms / 2);
    return wait_ms(MIN(delay, left), retry->waiter, err);
}

/*
 * Waiting that stays responsive. Code that blocks does so in short slices, and calls a `struct waiter`
 * between them. That is how a stop signal, a deadline or a heartbeat on another connection is served in the
 * middle of a slow statement or download.
 */
#pragma once

#include "common/base/error.h"

#include <poll.h>

/* Milliseconds on a clock that never steps back. */
int64_t clock_ms(void);

/* Code that blocks calls `tick` at least every WAIT_TICK_MS. If that fails, it gives up with that error. */
struct waiter {
    bool (*tick)(void *context, struct error *err); /* NULL: nothing to do */
    void *context;
};
enum { WAIT_TICK_MS = 100 };

MUST_CHECK bool waiter_tick(struct waiter waiter, struct error *err);

enum wait_result { WAIT_READY, WAIT_TIMEOUT, WAIT_ABORTED };

/* Waits for poll `events` on `fd`. A negative timeout means no limit. Only WAIT_ABORTED fills `err`. */
MUST_CHECK enum wait_result wait_for_fd(int fd, short events, int64_t timeout_ms, struct waiter waiter,
                                        struct error *err);
MUST_CHECK bool wait_ms(int64_t duration_ms, struct waiter waiter, struct error *err);

/* From now on SIGTERM and SIGINT only set a flag (a second one ends the process), and SIGPIPE is ignored. */
void stop_on_signals(void);
bool stop_requested(void);

/* A tick that fails with ERROR_STOPPED once the flag is set. */
bool stop_tick(void *unused, struct error *err);

/*
 * Retries one operation through an outage. Set the first two members and zero the rest:
 *
 *     while (!operation(err))
 *         if (!retry_after(&retry, err))
 *             return false;
 */
struct retry {
    int64_t limit_ms; /* 0: never give up */
    struct waiter waiter;
    int64_t first_failure_ms, delay_ms;
    uint64_t logged_hash;
};

/*
 * Sleeps before the next try, twice as long each time and with jitter. Logs the cause when it changes. Gives
 * false, with the reason in `err`, if the error is not transient, time is up or the waiter fails.
 */
MUST_CHECK bool retry_after(struct retry *retry, struct error *err);

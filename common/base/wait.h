/* Waiting that stays responsive: to signals, to deadlines, and to connections that must be kept alive. */
#pragma once

#include "common/base/error.h"

#include <poll.h>

/* Milliseconds on a clock that never steps back. */
int64_t clock_ms(void);

/* Whatever may block calls `tick` at least every WAIT_TICK_MS, and gives up with its error on false. */
struct waiter {
    bool (*tick)(void *context, struct error *err); /* NULL: nothing to do */
    void *context;
};
enum { WAIT_TICK_MS = 100 };

MUST_CHECK bool waiter_tick(struct waiter waiter, struct error *err);

enum wait_result { WAIT_READY, WAIT_TIMEOUT, WAIT_ABORTED };

/* Waits for poll `events` on `fd`. A negative timeout is none. */
MUST_CHECK enum wait_result wait_for_fd(int fd, short events, int64_t timeout_ms, struct waiter waiter,
                                        struct error *err);
MUST_CHECK bool wait_ms(int64_t duration_ms, struct waiter waiter, struct error *err);

/* From now on SIGTERM and SIGINT only set a flag (a second one ends the process), and SIGPIPE is ignored. */
void stop_on_signals(void);
bool stop_requested(void);

/* A tick that fails with ERROR_STOPPED once the flag is set. */
bool stop_tick(void *unused, struct error *err);

/* One operation's way through an outage:  while (!operation(err)) if (!retry_after(&retry, err)) give up; */
struct retry {
    int64_t limit_ms; /* 0: never give up */
    struct waiter waiter;
    int64_t first_failure_ms, delay_ms;
    uint64_t logged_hash;
};

/* Logs each new cause once and backs off, with jitter. False if `err` is not transient or time is up. */
MUST_CHECK bool retry_after(struct retry *retry, struct error *err);

/*
 * An error is a value: its kind decides what happens next, and its message tells the operator what to fix.
 *
 * A function that can fail takes `struct error *err`, returns false or NULL, and fills `err` only then. It
 * does not log; whoever handles the error does that, once.
 */
#pragma once

#include "common/base/base.h"

enum error_kind {
    ERROR_CONFIG = 1, /* usage, settings or set-up are wrong: exit status 2 */
    ERROR_FAILED,     /* this run or chunk cannot go on */
    ERROR_ROW,        /* some row's values are at fault: reject it */
    ERROR_TRANSIENT,  /* an outage or a conflict: wait and try again */
    ERROR_STOPPED,    /* a signal asked the program to end */
};

struct error {
    enum error_kind kind;
    char message[1024]; /* lower case, no full stop: "cause, place; remedy" */
};

/* Fills `err` and returns false, for `return fail(...)`. The arguments may point into `err->message`. */
void error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF(3, 4);
#define fail(...) (error_set(__VA_ARGS__), false)

/* Puts "place: " before the message and returns false. */
void error_prefix(struct error *err, const char *format, ...) PRINTF(2, 3);
#define fail_at(...) (error_prefix(__VA_ARGS__), false)

enum exit_status { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_CONFIG = 2, EXIT_REJECTS = 3, EXIT_HELD = 4 };

/* Logs the error and gives the exit status that it calls for. */
enum exit_status error_report(const struct error *err);

/*
 * What a daemon tells systemd (the sd_notify protocol) and takes from it (SIGHUP to reload). Without systemd
 * the notifications go nowhere, and nothing fails.
 */
#pragma once

#include "common/base/base.h"

/*
 * Reports that the daemon is ready, and makes SIGHUP ask for a reload. Call it from the main thread: the
 * watchdog then watches that thread alone.
 */
void supervisor_begin(void);
void supervisor_stopping(void);

/* Pings the watchdog if that is due. waiter_tick calls it, so every wait does. */
void supervisor_tick(void);

/* True once after a SIGHUP. The caller then reloads, and calls supervisor_reloaded whatever the outcome. */
bool supervisor_wants_reload(void);
void supervisor_reloaded(void);

/*
 * An environment variable or, failing that, the first line of the systemd credential of that name. NULL if
 * there is neither. The result lasts as long as the process.
 */
const char *environment_value(const char *name);

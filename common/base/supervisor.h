/* A daemon's side of systemd: notify protocol, SIGHUP and credentials. Without systemd, it tells nobody. */
#pragma once

#include "common/base/base.h"

/* Says that it is ready. From now on this thread's waits keep the watchdog quiet, and SIGHUP sets a flag. */
void supervisor_begin(void);
void supervisor_stopping(void);
void supervisor_tick(void);

/* True once for each SIGHUP. The caller then reloads, and says when it is done. */
bool supervisor_wants_reload(void);
void supervisor_reloaded(void);

/* An environment variable or, failing that, the credential of that name. NULL if there is neither. */
const char *environment_value(const char *name);

/* Sends the notices that ended runs left in the ledger, to this process's own `notify_url`. */
#pragma once

#include "common/config/config.h"

/* One try at each that is due, for a process about to end. Failures are logged, and left for later. */
void notify_once(const struct config *config);

struct notifier;

/* The same again and again, on a thread of its own. NULL if there is nobody to notify. */
struct notifier *notifier_start(const struct config *config);
void notifier_stop(struct notifier *notifier);
DEFINE_CLEANUP(struct notifier *, notifier_stop)

/* One line an event, on standard error. Feed text in a line cannot break it or steer a terminal. */
#pragma once

#include "common/base/base.h"

enum log_level { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

/* Information is shown on a terminal, and elsewhere only once this has been called. */
void log_be_verbose(void);
bool log_is_verbose(void);

/* From now on each line is a JSON object, or text. At first $FEEDD_LOG_FORMAT decides. */
void log_set_format(const char *format);

/* What this thread's lines are about, until it says otherwise. Either may be 0. */
void log_about(int64_t run, int64_t chunk);

void log_line(enum log_level level, const char *format, ...) PRINTF(2, 3);
#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)

/* On a terminal, shows a line that the next output replaces; "" clears it. */
void log_progress(const char *line);

/* For a process that works on many things at once. */
void log_forgo_progress(void);

/*
 * The log: one line for each event, on standard error, as text or JSON. Control characters are escaped, so
 * text from a feed can neither break a line nor steer a terminal. Any thread may log.
 */
#pragma once

#include "common/base/base.h"

enum log_level { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

/* log_info prints only if standard error is a terminal, or after log_be_verbose. */
void log_be_verbose(void);
bool log_is_verbose(void);

/* `format` is "json" or "text". Until this is called, $FEEDD_LOG_FORMAT decides. */
void log_set_format(const char *format);

/* Labels this thread's further lines with a run and a chunk. 0 leaves that label out. */
void log_about(int64_t run, int64_t chunk);

void log_line(enum log_level level, const char *format, ...) PRINTF(2, 3);
#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)

/* On a terminal, shows a line that the next output replaces; "" clears it. */
void log_progress(const char *line);

/* Turns log_progress off, for a process whose parallel runs would overwrite each other's line. */
void log_forgo_progress(void);

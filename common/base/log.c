#include "common/base/log.h"

#include "common/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static bool verbose, without_progress;

void log_forgo_progress(void)
{
    without_progress = true;
}

void log_be_verbose(void)
{
    verbose = true;
}

bool log_is_verbose(void)
{
    return verbose || isatty(STDERR_FILENO);
}

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const labels[] = { "", "warning: ", "error: " };
    bool terminal = isatty(STDERR_FILENO);
    if (level == LOG_LEVEL_INFO && !log_is_verbose())
        return;
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *message = string_vformat(format, arguments);
    va_end(arguments);
    char line[2048];
    text_show_in(text_of(message), line, sizeof line);
    fprintf(stderr, "%s%s: %s%s\n", terminal ? CLEAR_LINE : "", program_invocation_short_name, labels[level],
            line);
}

void log_progress(const char *line)
{
    struct winsize window;
    if (without_progress || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    /* A line that wraps could not be replaced. */
    fprintf(stderr, CLEAR_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, line);
}

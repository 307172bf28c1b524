#include "common/base/log.h"

#include "common/base/json.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum { FORMAT_TEXT = 1, FORMAT_JSON };

static bool verbose, without_progress;
static atomic_int chosen_format;
static _Thread_local int64_t current_run, current_chunk;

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

void log_set_format(const char *format)
{
    chosen_format = strcmp(format, "json") == 0 ? FORMAT_JSON : FORMAT_TEXT;
}

static bool is_json(void)
{
    return chosen_format ? chosen_format == FORMAT_JSON
                         : strcmp(getenv("FEEDD_LOG_FORMAT") ?: "", "json") == 0;
}

void log_about(int64_t run, int64_t chunk)
{
    current_run = run;
    current_chunk = chunk;
}

static char *as_json(enum log_level level, const char *message)
{
    static const char *const levels[] = { "info", "warning", "error" };
    struct timespec now;
    char second[sizeof "2000-01-01T00:00:00"];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(second, sizeof second, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){ 0 }));
    CLEANUP(freep) char *time = string_format("%s.%03ldZ", second, now.tv_nsec / 1000000);
    struct json *json = json_new();
    json_open_object(json, NULL);
    json_string(json, "time", time);
    json_string(json, "level", levels[level]);
    json_string(json, "program", program_invocation_short_name);
    if (current_run)
        json_integer(json, "run", current_run);
    if (current_chunk)
        json_integer(json, "chunk", current_chunk);
    json_string(json, "message", message);
    json_close_object(json);
    return json_finish(json);
}

static char *as_text(enum log_level level, const char *message)
{
    static const char *const labels[] = { "", "warning: ", "error: " };
    char about[64] = "";
    if (current_run && strncmp(message, "run ", strlen("run ")) != 0)
        snprintf(about, sizeof about,
                 current_chunk ? "run %lld, chunk %lld: " : "run %lld: ", (long long)current_run,
                 (long long)current_chunk);
    return string_format("%s%s: %s%s%s", isatty(STDERR_FILENO) ? CLEAR_LINE : "",
                         program_invocation_short_name, labels[level], about, message);
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level == LOG_LEVEL_INFO && !log_is_verbose())
        return;
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *message = string_vformat(format, arguments);
    va_end(arguments);
    char shown[2048];
    text_show_in(text_of(message), shown, sizeof shown);
    CLEANUP(freep) char *line = (is_json() ? as_json : as_text)(level, shown);
    fprintf(stderr, "%s\n", line);
}

void log_progress(const char *line)
{
    struct winsize window;
    if (without_progress || is_json() || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    /* A line that wraps could not be replaced. */
    fprintf(stderr, CLEAR_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, line);
}

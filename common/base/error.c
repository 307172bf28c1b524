#include "common/base/error.h"

#include "common/base/log.h"
#include "common/base/text.h"

#include <string.h>

void error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *message = string_vformat(format, arguments);
    va_end(arguments);
    err->kind = kind;
    text_show_in(text_of(message), err->message, sizeof err->message);
}

void error_prefix(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *place = string_vformat(format, arguments);
    va_end(arguments);
    error_set(err, err->kind, "%s: %s", place, err->message);
}

enum exit_status error_report(const struct error *err)
{
    log_error("%s", err->message);
    return err->kind == ERROR_CONFIG ? EXIT_CONFIG : EXIT_FAILED;
}

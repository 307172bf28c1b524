#include "common/config/include.h"

#include "common/base/files.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/param.h>

enum { MOST_DEPTH = 10, MOST_FILES = 10000 };

enum context { IN_SETTINGS, IN_STRING, IN_COMMENT };

/* The context at the end of a line that starts in `context`. An @include in a string or comment is text. */
static enum context context_after(const char *line, enum context context)
{
    for (const char *at = line; *at; at++) {
        if (context == IN_SETTINGS && (*at == '#' || strncmp(at, "//", 2) == 0))
            break;
        if (context == IN_STRING && *at == '\\' && at[1]) {
            at++;
        } else if (context != IN_COMMENT && *at == '"') {
            context = context == IN_STRING ? IN_SETTINGS : IN_STRING;
        } else if (context != IN_STRING && strncmp(at, context == IN_COMMENT ? "*/" : "/*", 2) == 0) {
            context = context == IN_COMMENT ? IN_SETTINGS : IN_COMMENT;
            at++;
        }
    }
    return context;
}

/* If the line starts with an @include, gives its path and moves `*line` past it. */
static char *take_include(const struct expanded *expanded, char **line)
{
    int start = 0;
    sscanf(*line, " @include \"%n", &start);
    if (!start)
        return NULL;
    CLEANUP(buffer_free) struct buffer name = { 0 };
    char *at = *line + start;
    for (; *at && *at != '"'; at++)
        buffer_add_byte(&name, (uint8_t)(*at == '\\' && at[1] ? *++at : *at));
    *line = at + (*at == '"');
    CLEANUP(freep) char *own = string_copy(expanded->paths.items[0]);
    return *buffer_string(&name) == '/' ? string_copy(name.data)
                                        : string_format("%s/%s", dirname(own), name.data);
}

static char *load_included(const struct expanded *expanded, const char *path, int depth, struct error *err)
{
    if (depth < MOST_DEPTH && expanded->paths.count < MOST_FILES)
        return file_load(path, err);
    error_set(err, ERROR_CONFIG, "more than %d levels or %d files of @include; does a file include itself?",
              MOST_DEPTH, MOST_FILES);
    return NULL;
}

/* Appends the lines of `content`, which it overwrites, and those of the files that it includes. */
static bool add_file(struct expanded *expanded, const char *path, char *content, int depth, struct error *err)
{
    struct expanded_line place = { expanded->paths.count, 1 };
    strings_add(&expanded->paths, path);
    enum context context = IN_SETTINGS;
    for (char *rest = content, *line; (line = strsep(&rest, "\n")); place.number++) {
        CLEANUP(freep) char *included = context == IN_SETTINGS ? take_include(expanded, &line) : NULL;
        CLEANUP(freep) char *inner = included ? load_included(expanded, included, depth, err) : NULL;
        if (included && !inner)
            return fail(err, ERROR_CONFIG, "%s:%u: %s", path, place.number, err->message);
        if (inner && !add_file(expanded, included, inner, depth + 1, err))
            return false;
        context = context_after(line, context);
        buffer_printf(&expanded->text, "%s\n", line);
        *APPEND(expanded->lines, expanded->line_count) = place;
    }
    return true;
}

bool expanded_load(struct expanded *expanded, const char *path, struct error *err)
{
    CLEANUP(freep) char *content = file_load(path, err);
    return content ? add_file(expanded, path, content, 0, err)
                   : fail(err, ERROR_CONFIG, "%s; name the configuration with --config or FEEDD_CONFIG",
                          err->message);
}

void expanded_free(struct expanded *expanded)
{
    buffer_free(&expanded->text);
    strings_free(&expanded->paths);
    free(expanded->lines);
}

bool expanded_fail_at(const struct expanded *expanded, unsigned line, struct error *err)
{
    const struct expanded_line *place = &expanded->lines[MIN(MAX(line, 1), expanded->line_count) - 1];
    return fail_at(err, "%s:%u", expanded->paths.items[place->path], place->number);
}

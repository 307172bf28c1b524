/* An example writer plugin, which appends each row to a plain-text menu. docs/plugins.md explains it. */
#include <errno.h>
#include <feedd/writer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { OUTPUT, NAME_FIELD, DESCRIPTION_FIELD };
static const struct feedd_option options[] = {
    [OUTPUT] = { "output", FEEDD_OPTION_REQUIRED | FEEDD_OPTION_PATH, NULL },
    [NAME_FIELD] = { "name_field", 0, "name" },
    [DESCRIPTION_FIELD] = { "description_field", 0, "description" },
    { 0 },
};

struct menu {
    const char *const *options;
    FILE *file;
};

static enum feedd_result report(struct feedd_error *error, enum feedd_result result, const char *subject,
                                const char *cause)
{
    snprintf(error->message, sizeof error->message, "%s: %s", subject, cause);
    return result;
}

static enum feedd_result open_menu(const struct feedd_setup *setup, void **state, struct feedd_error *error)
{
    struct menu *menu = malloc(sizeof *menu);
    FILE *file = menu ? fopen(setup->options[OUTPUT], "ae") : NULL;
    if (!file) {
        free(menu);
        return report(error, FEEDD_FAIL, setup->options[OUTPUT], strerror(errno));
    }
    *menu = (struct menu){ setup->options, file };
    *state = menu;
    return FEEDD_OK;
}

static size_t find_column(const struct feedd_batch *batch, const char *name)
{
    size_t place = 0;
    while (place < batch->column_count && strcmp(batch->columns[place].name, name) != 0)
        place++;
    return place;
}

/* A line break in a value must not pass for another line of the menu. */
static void print_line(FILE *file, const char *label, const char *text)
{
    fprintf(file, "%s: ", label);
    for (; text && *text; text++)
        fputc(*text == '\n' || *text == '\r' ? ' ' : *text, file);
    fputc('\n', file);
}

static enum feedd_result write_menu(void *state, const struct feedd_batch *batch, struct feedd_error *error)
{
    struct menu *menu = state;
    size_t name = find_column(batch, menu->options[NAME_FIELD]);
    size_t description = find_column(batch, menu->options[DESCRIPTION_FIELD]);
    if (name == batch->column_count || description == batch->column_count)
        return report(error, FEEDD_FAIL,
                      menu->options[name == batch->column_count ? NAME_FIELD : DESCRIPTION_FIELD],
                      "there is no such column; set name_field and description_field");
    /* Other consumers may be appending too. */
    flock(fileno(menu->file), LOCK_EX);
    clearerr(menu->file);
    for (size_t i = 0; i < batch->row_count; i++) {
        const struct feedd_value *values = batch->rows[i].values;
        if (!values[name].text) {
            batch->reject(batch, i, batch->columns[name].name, "a pizza needs a name");
            continue;
        }
        print_line(menu->file, "Pizza", values[name].text);
        print_line(menu->file, "Description", values[description].text);
        fputc('\n', menu->file);
    }
    int problem = fflush(menu->file) != 0 || ferror(menu->file) ? errno : 0;
    flock(fileno(menu->file), LOCK_UN);
    return problem ? report(error, FEEDD_RETRY, menu->options[OUTPUT], strerror(problem)) : FEEDD_OK;
}

static enum feedd_result sync_menu(void *state, struct feedd_error *error)
{
    struct menu *menu = state;
    /* EINVAL: it is a terminal or a pipe. */
    if (fsync(fileno(menu->file)) != 0 && errno != EINVAL)
        return report(error, FEEDD_RETRY, menu->options[OUTPUT], strerror(errno));
    return FEEDD_OK;
}

static void close_menu(void *state)
{
    fclose(((struct menu *)state)->file);
    free(state);
}

const struct feedd_writer feedd_writer = { FEEDD_WRITER_ABI, "menu",    options,   open_menu,
                                           write_menu,       sync_menu, close_menu };

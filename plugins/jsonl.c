/*
 * A writer plugin that writes each chunk as a file of JSON Lines. The file is named after the run and chunk,
 * and renamed into place when complete, so a chunk that is delivered again only replaces its own file.
 */
#include <errno.h>
#include <fcntl.h>
#include <feedd/writer.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yajl/yajl_gen.h>

static const struct feedd_option options[] = {
    { "directory", FEEDD_OPTION_REQUIRED | FEEDD_OPTION_PATH, NULL },
    { 0 },
};

/* The plugin's state is just its setup. It keeps no directory open, so that users may move that away. */
static const char *directory_of(const void *state)
{
    return ((const struct feedd_setup *)state)->options[0];
}

static enum feedd_result report(const char *path, struct feedd_error *error)
{
    int cause = errno;
    snprintf(error->message, sizeof error->message, "cannot write to %.400s: %s", path, strerror(cause));
    return cause == ENOSPC || cause == EDQUOT || cause == EIO || cause == EMFILE || cause == ENFILE
               ? FEEDD_RETRY
               : FEEDD_FAIL;
}

static bool make_directory(const char *path)
{
    return (mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST) && access(path, W_OK | X_OK) == 0;
}

static enum feedd_result open_directory(const struct feedd_setup *setup, void **state,
                                        struct feedd_error *error)
{
    *state = (void *)setup;
    return make_directory(directory_of(setup)) ? FEEDD_OK : report(directory_of(setup), error);
}

static void print(void *file, const char *text, size_t length)
{
    fwrite_unlocked(text, 1, length, file);
}

/*
 * Writes a value that is JSON already. The empty "number" makes yajl print the colon before it. Line breaks
 * in valid JSON are only spacing, so they can become spaces.
 */
static void add_json(yajl_gen json, FILE *file, const struct feedd_value *value)
{
    yajl_gen_number(json, "", 0);
    for (size_t i = 0; i < value->length; i++)
        fputc_unlocked(value->text[i] == '\n' || value->text[i] == '\r' ? ' ' : value->text[i], file);
}

static void add_row(yajl_gen json, FILE *file, const struct feedd_batch *batch, const struct feedd_row *row)
{
    yajl_gen_map_open(json);
    for (size_t i = 0; i < batch->column_count; i++) {
        const struct feedd_column *column = &batch->columns[i];
        const struct feedd_value *value = &row->values[i];
        yajl_gen_string(json, (const unsigned char *)column->name, strlen(column->name));
        if (!value->text)
            yajl_gen_null(json);
        else if (column->type == FEEDD_TEXT || column->type == FEEDD_DATE || column->type == FEEDD_TIMESTAMP)
            yajl_gen_string(json, (const unsigned char *)value->text, value->length);
        else
            add_json(json, file, value);
    }
    yajl_gen_map_close(json);
    yajl_gen_reset(json, "\n");
}

static bool write_file(const char *path, const struct feedd_batch *batch)
{
    FILE *file = fopen(path, "we");
    yajl_gen json = file ? yajl_gen_alloc(NULL) : NULL;
    bool written = json && yajl_gen_config(json, yajl_gen_print_callback, print, file);
    for (size_t i = 0; i < batch->row_count && written; i++)
        add_row(json, file, batch, &batch->rows[i]);
    written = written && fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    int cause = errno;
    if (json)
        yajl_gen_free(json);
    if (file)
        fclose(file);
    errno = cause;
    return written;
}

static enum feedd_result write_chunk(void *state, const struct feedd_batch *batch, struct feedd_error *error)
{
    const char *directory = directory_of(state), *resource = ((const struct feedd_setup *)state)->resource;
    char path[PATH_MAX], unfinished[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%010lld-%06lld.jsonl", directory, resource, (long long)batch->run,
             (long long)batch->chunk);
    /* The name is random, since a consumer that has lost its connections may still be writing this chunk. */
    snprintf(unfinished, sizeof unfinished, "%s/.%08x%08x.part", directory, arc4random(), arc4random());
    if (make_directory(directory) && write_file(unfinished, batch) && rename(unfinished, path) == 0)
        return FEEDD_OK;
    enum feedd_result result = report(directory, error);
    unlink(unfinished);
    return result;
}

static enum feedd_result sync_directory(void *state, struct feedd_error *error)
{
    int directory = open(directory_of(state), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    enum feedd_result result =
        directory >= 0 && fsync(directory) == 0 ? FEEDD_OK : report(directory_of(state), error);
    if (directory >= 0)
        close(directory);
    return result;
}

static void close_directory(void *state)
{
    (void)state;
}

const struct feedd_writer feedd_writer = { FEEDD_WRITER_ABI, "jsonl",        options,        open_directory,
                                           write_chunk,      sync_directory, close_directory };

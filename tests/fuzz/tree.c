/*
 * Reads any bytes as JSON, JSON Lines or XML and checks what feed.h promises. The first byte chooses the
 * settings, the second the fields' shapes, and the first line is a path. The first byte may also choose a
 * pattern for the records.
 */
#include "common/read/feed.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_NAMES = 32, MOST_HEADERS = 6 };

struct seen {
    uint8_t choice;
    size_t headers, name_count;
    enum feed_shape shapes[MOST_NAMES];
    uint64_t line;
};

static bool expects(void *context, const char *name)
{
    (void)context;
    return name[0] == 'a';
}

static bool check_names(void *context, const struct feed_header *header, struct error *err)
{
    (void)err;
    struct seen *seen = context;
    seen->headers++;
    assert(seen->headers <= MOST_HEADERS);
    seen->line = 1;
    seen->name_count = header->count;
    for (size_t i = 0; i < header->count; i++) {
        assert(text_valid_length(text_of(header->names[i])) == strlen(header->names[i]));
        /* From the end, where the path of the first line is. */
        size_t rank = header->count - 1 - i;
        if (rank < MOST_NAMES)
            header->shapes[i] = seen->shapes[rank] = (seen->choice >> (rank % 4 * 2)) & 3;
    }
    return true;
}

static bool is_json(struct text text)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    bool valid = yajl_parse(parser, (const uint8_t *)text.data, text.length) == yajl_status_ok &&
                 yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    return valid;
}

static enum feed_next check_record(void *context, const struct feed_record *record, struct error *err)
{
    (void)err;
    struct seen *seen = context;
    assert(seen->headers && record->line >= seen->line);
    seen->line = record->line;
    for (size_t rank = 0; rank < seen->name_count && rank < MOST_NAMES; rank++) {
        struct text field = record->fields[seen->name_count - 1 - rank];
        assert(field.data || !field.length);
        if (!field.length)
            continue;
        /* Touches every byte, for the sanitizer to judge. */
        assert(text_valid_length(field) <= field.length);
        assert(record->problem || seen->shapes[rank] == FEED_SINGLE || is_json(field));
        assert(record->problem || seen->shapes[rank] != FEED_LIST || field.data[0] == '[');
    }
    return FEED_MORE;
}

static void read_feed(uint8_t options, struct seen *seen, const char *path, const char *source)
{
    static char *const formats[] = { "json", "jsonl", "xml", "xml" };
    static char *const patterns[] = { NULL, NULL, NULL, "//a", "/*", "/*/*/a", "/|//a", "/a|//b" };
    struct feed_settings settings = { .source = (char *)source,
                                      .format = formats[options & 3],
                                      .encoding = options & 4 ? "windows-1252" : NULL,
                                      .records = options & 8 ? (char *)path : patterns[options >> 5] };
    struct feed_sink sink = { .context = seen,
                              .expects = options & 16 ? expects : NULL,
                              .paths = &(struct strings){ (char **)&path, 1 },
                              .header = check_names,
                              .record = check_record };
    struct error err = { 0 };
    bool whole = feed_read(&settings, &sink, &err);
    assert(whole ? seen->headers > 0 : err.kind == ERROR_FAILED && *err.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *line_end = size > 2 ? memchr(data + 2, '\n', size - 2) : NULL;
    if (!line_end)
        return 0;
    CLEANUP(freep) char *path = strndup((const char *)data + 2, (size_t)(line_end - data - 2));
    path[text_valid_length(text_of(path))] = '\0';
    int fd = memfd_create("feed", 0);
    ssize_t length = data + size - line_end - 1;
    if (write(fd, line_end + 1, (size_t)length) != length)
        abort();
    CLEANUP(freep) char *source = string_format("/proc/self/fd/%d", fd);
    read_feed(data[0], &(struct seen){ .choice = data[1] }, path, source);
    close(fd);
    return 0;
}

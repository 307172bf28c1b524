/* Reads any bytes as a feed and checks what feed.h promises. The first two bytes choose the settings. */
#include "common/read/byte_marks.h"
#include "common/read/feed.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct seen {
    size_t name_count;
    uint64_t line, hash;
};

static bool expects(void *context, const char *name)
{
    (void)context;
    return name[0] == 'a';
}

static bool check_names(void *context, const struct feed_header *header, struct error *err)
{
    const char *const *names = header->names;
    size_t count = header->count;
    (void)err;
    struct seen *seen = context;
    assert(!seen->name_count && count > 0 && count <= FEED_MAX_FIELDS);
    for (size_t i = 0; i < count; i++)
        assert(text_valid_length(text_of(names[i])) == strlen(names[i]));
    seen->name_count = count;
    return true;
}

static enum feed_next check_record(void *context, const struct feed_record *record, struct error *err)
{
    (void)err;
    struct seen *seen = context;
    assert(seen->name_count && record->line > seen->line);
    seen->line = record->line;
    for (const struct text *field = record->fields; field < record->fields + seen->name_count; field++) {
        assert(field->data || !field->length);
        /* Touches every byte, for the sanitizer to judge. */
        seen->hash ^= XXH3_64bits(field->data, field->length);
    }
    return FEED_MORE;
}

static void check_byte_marks(struct text value)
{
    CLEANUP(buffer_free) struct buffer written = { 0 };
    CLEANUP(buffer_free) struct buffer restored = { 0 };
    byte_marks_write(value, &written);
    struct text cell = buffer_text(&written), back = byte_marks_read(cell, &restored);
    assert(text_valid_length(cell) == cell.length && !has_replacement_character(cell));
    assert(back.length == value.length && memcmp(back.data, value.data, value.length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *const encodings[] = { NULL, "windows-1252", "UTF-16LE", "SHIFT_JIS" };
    static char *const quotes[] = { NULL, "\"", "'", "none" };
    static char *names[] = { "a", "", "b" };
    if (size < 2)
        return 0;
    check_byte_marks((struct text){ (const char *)data, size });
    int fd = memfd_create("feed", 0);
    if (write(fd, data + 2, size - 2) != (ssize_t)size - 2)
        abort();
    CLEANUP(freep) char *path = string_format("/proc/self/fd/%d", fd);
    struct feed_settings settings = { .source = path,
                                      .encoding = encodings[data[0] & 3],
                                      .delimiter = data[0] & 4 ? " " : NULL,
                                      .ragged = data[0] & 8 ? "allow" : NULL,
                                      .format = "csv",
                                      .totals = (data[0] >> 5) % 3,
                                      .quote = quotes[data[1] & 3],
                                      .escape = data[1] & 4 ? "\\" : NULL,
                                      .skip_lines = data[1] >> 6,
                                      .header.place = (data[1] >> 3 & 3) % 3 };
    if (settings.header.place == HEADER_NONE && data[1] & 32)
        settings.header.names = (struct strings){ names, COUNT_OF(names) };
    struct seen seen = { .line = (uint64_t)settings.skip_lines + (settings.header.place != HEADER_NONE) };
    struct feed_sink sink = { .context = &seen,
                              .expects = data[0] & 16 ? expects : NULL,
                              .header = check_names,
                              .record = check_record };
    struct error err = { 0 };
    bool whole = feed_read(&settings, &sink, &err);
    assert(whole ? seen.name_count > 0 : err.kind == ERROR_FAILED);
    close(fd);
    return 0;
}

/* What the feed tests share: a feed in memory, and a sink that writes down what it gets. */
#pragma once

#include "common/base/buffer.h"
#include "common/read/feed.h"

#include <inttypes.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

#define BYTES(literal) ((struct text){ literal, sizeof literal - 1 })

/* `seen` reads "sku|name / 2:A|x / 3!B|~": names, then records by line. "!" is a problem, "~" is absent. */
struct reading {
    struct feed_settings settings;
    struct waiter waiter;
    bool expects_nothing;
    size_t record_limit;

    struct buffer seen, problems;
    size_t name_count, record_count;
    struct error err;
};

static inline void reading_free(struct reading *reading)
{
    buffer_free(&reading->seen);
    buffer_free(&reading->problems);
}

static inline bool expects_product_field(void *context, const char *name)
{
    (void)context;
    CLEANUP(freep) char *folded = name_fold(name);
    return !strcmp(folded, "sku") || !strcmp(folded, "name") || !strcmp(folded, "price");
}

static inline bool note_names(void *context, const struct feed_header *header, struct error *err)
{
    const char *const *names = header->names;
    size_t count = header->count;
    (void)err;
    struct reading *reading = context;
    reading->name_count = count;
    for (size_t i = 0; i < count; i++)
        buffer_printf(&reading->seen, "%s%s", i ? "|" : "", names[i]);
    return true;
}

static inline enum feed_next note_record(void *context, const struct feed_record *record, struct error *err)
{
    (void)err;
    struct reading *reading = context;
    buffer_printf(&reading->seen, " / %" PRIu64 "%c", record->line, record->problem ? '!' : ':');
    for (size_t i = 0; i < reading->name_count; i++) {
        buffer_add(&reading->seen, "|", i > 0);
        buffer_add_text(&reading->seen, record->fields[i].data ? record->fields[i] : text_of("~"));
    }
    if (record->problem)
        buffer_list(&reading->problems, "\n", "%s", record->problem);
    return ++reading->record_count == reading->record_limit ? FEED_ENOUGH : FEED_MORE;
}

static inline bool read_path(struct reading *reading, const char *path)
{
    struct feed_settings settings = reading->settings;
    CLEANUP(freep) char *source = string_copy(path);
    settings.source = source;
    struct feed_sink sink = { .context = reading,
                              .expects = reading->expects_nothing ? NULL : expects_product_field,
                              .header = note_names,
                              .record = note_record,
                              .waiter = reading->waiter };
    return feed_read(&settings, &sink, &reading->err);
}

static inline void write_all(int fd, struct text bytes)
{
    assert_int_equal(write(fd, bytes.data, bytes.length), bytes.length);
}

static inline bool read_bytes(struct reading *reading, struct text bytes)
{
    int fd = memfd_create("feed", 0);
    write_all(fd, bytes);
    CLEANUP(freep) char *path = string_format("/proc/self/fd/%d", fd);
    bool whole = read_path(reading, path);
    close(fd);
    return whole;
}

static inline void assert_mentions(const char *message, const char *part)
{
    if (!strstr(message, part))
        fail_msg("\"%s\" does not mention \"%s\"", message, part);
}

static inline void assert_read_with(struct reading reading, struct text bytes, const char *seen)
{
    if (!read_bytes(&reading, bytes))
        fail_msg("expected %s, but: %s", seen, reading.err.message);
    assert_string_equal(buffer_string(&reading.seen), seen);
    reading_free(&reading);
}

static inline void assert_read(const char *feed, const char *seen)
{
    assert_read_with((struct reading){ 0 }, text_of(feed), seen);
}

static inline void assert_refused_with(struct reading reading, struct text bytes, const char *part)
{
    if (read_bytes(&reading, bytes))
        fail_msg("expected \"%s\", but read %.200s", part, buffer_string(&reading.seen));
    assert_int_equal(reading.err.kind, ERROR_FAILED);
    assert_mentions(reading.err.message, part);
    reading_free(&reading);
}

static inline void assert_refused(const char *feed, const char *part)
{
    assert_refused_with((struct reading){ 0 }, text_of(feed), part);
}

static inline void add_repeated(struct buffer *buffer, const char *piece, size_t times)
{
    while (times--)
        buffer_add_text(buffer, text_of(piece));
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

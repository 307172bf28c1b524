#include "common/read/xlsx/shared_strings.h"

#include "common/read/xlsx/cell_text.h"

#include <sys/param.h>

enum { PAGE_BYTES = 4096, CACHED_PAGES = 1024, WRITE_BYTES = 256 << 10 };
enum { MOST_STRINGS = 32 << 20, MOST_MEBIBYTES = 4095 };

struct spool_page {
    size_t number;
    struct buffer bytes; /* empty until it is first used */
};

struct strings_reading {
    struct shared_strings *strings;
    struct cell_text string;
    struct buffer block;
};

static void reading_free(struct strings_reading *reading)
{
    buffer_free(&reading->string.content);
    buffer_free(&reading->block);
}

static bool write_block(struct strings_reading *reading, struct error *err)
{
    struct text block = buffer_text(&reading->block);
    reading->block.length = 0;
    return spool_append(&reading->strings->spool, block, err);
}

static bool end_string(struct strings_reading *reading, struct error *err)
{
    struct shared_strings *strings = reading->strings;
    buffer_add_text(&reading->block, buffer_text(&reading->string.content));
    reading->string.content.length = 0;
    uint64_t end = strings->spool.size + reading->block.length;
    if (strings->count == MOST_STRINGS || end > UINT32_MAX)
        return fail(err, ERROR_FAILED,
                    "the workbook has more than %d different texts or 4 GiB of them; export the feed as CSV",
                    MOST_STRINGS);
    *APPEND(strings->ends, strings->count) = (uint32_t)end;
    return reading->block.length < WRITE_BYTES || write_block(reading, err);
}

static bool on_open(void *context, const struct element *element, struct error *err)
{
    (void)err;
    cell_text_open(&((struct strings_reading *)context)->string, element->name);
    return true;
}

static bool on_text(void *context, struct text text, struct error *err)
{
    return cell_text_add(&((struct strings_reading *)context)->string, text, err);
}

static bool on_close(void *context, const char *name, struct error *err)
{
    struct strings_reading *reading = context;
    cell_text_close(&reading->string, name);
    return !is_named(name, "si") || end_string(reading, err);
}

bool shared_strings_read(struct package *package, const char *path, struct shared_strings *strings,
                         struct error *err)
{
    static const struct part_handler handler = { on_open, on_text, on_close, MOST_MEBIBYTES,
                                                 .is_optional = true };
    CLEANUP(reading_free) struct strings_reading reading = { .strings = strings };
    strings->pages = allocate(CACHED_PAGES, sizeof *strings->pages);
    return part_read(package, path, &handler, &reading, err) && write_block(&reading, err);
}

static const struct buffer *load_page(struct shared_strings *strings, size_t number, struct error *err)
{
    struct spool_page *page = &strings->pages[number % CACHED_PAGES];
    if (page->number == number && page->bytes.length)
        return &page->bytes;
    page->number = number;
    size_t start = number * PAGE_BYTES, length = MIN(PAGE_BYTES, strings->spool.size - start);
    return spool_read(&strings->spool, start, length, &page->bytes, err) ? &page->bytes : NULL;
}

bool shared_strings_get(struct shared_strings *strings, size_t index, struct buffer *out, struct error *err)
{
    for (size_t at = index ? strings->ends[index - 1] : 0, end = strings->ends[index]; at < end;) {
        const struct buffer *page = load_page(strings, at / PAGE_BYTES, err);
        if (!page)
            return false;
        size_t length = MIN(end - at, PAGE_BYTES - at % PAGE_BYTES);
        buffer_add(out, page->data + at % PAGE_BYTES, length);
        at += length;
    }
    return true;
}

void shared_strings_free(struct shared_strings *strings)
{
    for (size_t i = 0; strings->pages && i < CACHED_PAGES; i++)
        buffer_free(&strings->pages[i].bytes);
    free(strings->pages);
    free(strings->ends);
    spool_free(&strings->spool);
}

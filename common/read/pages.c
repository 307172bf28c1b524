#include "common/read/pages.h"

static bool expects(void *context, const char *name)
{
    return sink_expects(((struct pages *)context)->sink, name);
}

static void forget_page(struct pages *pages)
{
    strings_free(&pages->own_names);
    free(TAKE(pages->own_format));
    free(TAKE(pages->own_records));
}

/* A reader may start the page over, so only its last header counts. */
static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    (void)err;
    struct pages *pages = context;
    forget_page(pages);
    pages->is_table = !feed_has_structure(header);
    if (pages->is_table || header->has_no_records)
        return true;
    pages->own_format = string_copy(header->format);
    pages->own_records = string_copy(header->records ?: "/");
    for (size_t i = 0; i < header->count; i++) {
        strings_add(&pages->own_names, header->names[i]);
        /* The reader drops a selection that no record has, but only if its values are asked for. */
        if (strchr(header->names[i], '['))
            header->shapes[i] = FEED_JSON;
    }
    return true;
}

static enum feed_next take_record(void *context, const struct feed_record *record, struct error *err)
{
    (void)record, (void)err;
    return ((struct pages *)context)->is_table ? FEED_ENOUGH : FEED_MORE;
}

struct feed_sink pages_sink(struct pages *pages)
{
    struct feed_sink sink = *pages->sink;
    sink.context = pages;
    sink.expects = sink.expects ? expects : NULL;
    sink.header = take_header;
    sink.record = take_record;
    return sink;
}

/* A page that has "Price" and no "price" means the "price" of the pages before. */
static bool is_known(const struct pages *pages, const char *name)
{
    for (size_t i = 0; i < pages->names.count; i++) {
        const char *known = pages->names.items[i];
        if (strcasecmp(known, name) == 0 &&
            (strcmp(known, name) == 0 || !strings_has(&pages->own_names, known)))
            return true;
    }
    return false;
}

void pages_end_page(struct pages *pages)
{
    for (size_t i = 0; i < pages->own_names.count; i++) {
        const char *name = pages->own_names.items[i];
        if ((pages->names.count < FEED_MAX_FIELDS || expects(pages, name)) && !is_known(pages, name))
            strings_add(&pages->names, name);
    }
    if (!pages->format) {
        pages->format = TAKE(pages->own_format);
        pages->records = TAKE(pages->own_records);
    }
    forget_page(pages);
}

void pages_free(struct pages *pages)
{
    forget_page(pages);
    strings_free(&pages->names);
    free(pages->format);
    free(pages->records);
}

#include "common/read/copy.h"

#include "common/read/source/command.h"
#include "common/read/source/download.h"
#include "common/read/source/file.h"
#include "common/read/source/url.h"

bool fail_in_source(const struct feed_settings *settings, struct error *err)
{
    CLEANUP(freep) char *name = feed_source_name(settings);
    return fail_at(err, "%s", name);
}

bool feed_is_download(const struct feed_settings *settings)
{
    return settings->source && is_url(settings->source);
}

bool feed_list_sources(const struct feed_settings *settings, struct strings *sources, struct error *err)
{
    const char *source = settings->source ? settings->source : "";
    if (settings->command.count || is_url(source)) {
        strings_add(sources, source);
        return true;
    }
    if (!*source)
        return fail(err, ERROR_CONFIG, "there is no feed to read; set `source` or `command`, or pass --file");
    return file_list(source, settings->pick != NULL, sources, err) || fail_in_source(settings, err);
}

struct source *feed_open_source(const struct feed_settings *settings, time_t *modified, struct waiter waiter,
                                struct error *err)
{
    *modified = time(NULL);
    if (settings->command.count)
        return command_open(&settings->command, settings->folder, waiter, err);
    return file_open(settings->source, modified, waiter, err);
}

static bool copy_file(const struct feed_settings *settings, struct copied_file *file, struct spool *spool,
                      struct waiter waiter, struct error *err)
{
    CLEANUP(source_closep) struct source *source = feed_open_source(settings, &file->modified, waiter, err);
    uint64_t most_bytes = (uint64_t)SOURCE_MAX_GIB << 30;
    file->start = spool->size;
    if (!source || !source_copy(source, spool, most_bytes, err))
        return false;
    file->length = spool->size - file->start;
    if (file->length > most_bytes)
        return fail(err, ERROR_FAILED,
                    "it is over %d GiB, too large to share; import its resources one by one", SOURCE_MAX_GIB);
    return source_unchanged(source, err);
}

static bool copy_pages(struct feed_copy *copy, const struct feed_settings *settings, struct waiter waiter,
                       struct error *err)
{
    CLEANUP(download_freep)
    struct url_download *download =
        download_new(settings->source, &settings->headers, settings->allowed_urls, waiter);
    for (size_t count = 0; download_has_page(download);) {
        struct copied_file *page = APPEND(copy->files, count);
        strings_add(&copy->sources, settings->source);
        if (!download_page(download, &copy->spool, &page->start, &page->modified, err))
            return false;
        page->length = copy->spool.size - page->start;
    }
    return true;
}

bool feed_copy_fetch(struct feed_copy *copy, const struct feed_settings *settings, struct waiter waiter,
                     struct error *err)
{
    if (feed_is_download(settings))
        return copy_pages(copy, settings, waiter, err) || fail_in_source(settings, err);
    if (!feed_list_sources(settings, &copy->sources, err))
        return false;
    copy->files = allocate(copy->sources.count, sizeof *copy->files);
    struct feed_settings single = *settings;
    for (size_t i = 0; i < copy->sources.count; i++) {
        single.source = copy->sources.items[i];
        if (!copy_file(&single, &copy->files[i], &copy->spool, waiter, err))
            return fail_in_source(&single, err);
    }
    return true;
}

struct source *feed_copy_open(const struct feed_copy *copy, size_t place, time_t *modified,
                              struct waiter waiter)
{
    const struct copied_file *file = &copy->files[place];
    *modified = file->modified;
    /* A range would be copied once more for the libraries that want a whole file. */
    if (copy->is_private && file->length == copy->spool.size)
        return source_new((struct supply){ .fd = copy->spool.fd, .close = free }, waiter);
    return source_of_range(copy->spool.fd, file->start, file->length, waiter);
}

void feed_copy_free(struct feed_copy *copy)
{
    strings_free(&copy->sources);
    free(take_pointer(&copy->files));
    spool_free(&copy->spool);
}

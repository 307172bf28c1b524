#include "common/read/feed.h"

#include "common/base/log.h"
#include "common/read/copy.h"
#include "common/read/multifile.h"
#include "common/read/pages.h"
#include "common/read/reader.h"
#include "common/read/share.h"
#include "common/read/source/file.h"
#include "common/read/source/unpack.h"
#include "common/read/source/url.h"

/* An item may still be "${NAME}" where that variable is unset, as it usually is for a consumer. */
static bool check_headers(const struct strings *headers, struct error *err)
{
    for (size_t i = 0; i < headers->count; i++)
        if ((!strchr(headers->items[i], ':') && headers->items[i][0] != '$') ||
            strpbrk(headers->items[i], "\r\n"))
            return fail(err, ERROR_CONFIG, "item %zu of `headers` must be one line, such as \"Name: value\"",
                        i + 1);
    return true;
}

bool feed_settings_check(const struct feed_settings *settings, struct error *err)
{
    if (settings->source && settings->command.count)
        return fail(err, ERROR_CONFIG, "`source` and `command` are both set; remove one");
    if (settings->max_age_ms && settings->command.count)
        return fail(err, ERROR_CONFIG, "a command's output has no age; remove `max_age`");
    if (settings->encoding && !decoder_check_encoding(settings->encoding, err))
        return false;
    return check_headers(&settings->headers, err) && readers_check_settings(settings, err);
}

struct feed_settings feed_with_file(const struct feed_settings *settings, const char *file)
{
    struct feed_settings changed = *settings;
    if (!file)
        return changed;
    if (!feed_is_download(settings) || !url_shares_server(settings->source, file))
        changed.headers = (struct strings){ 0 };
    changed.source = (char *)file;
    changed.command = (struct strings){ 0 };
    changed.pick = NULL;
    changed.max_age_ms = 0;
    changed.member_is_hint = true;
    return changed;
}

/*
 * A command's arguments may be secret. Its first word is cut at a space, in case it is a whole command line.
 */
char *feed_source_name(const struct feed_settings *settings)
{
    const char *source = settings->source;
    if (settings->label)
        return string_copy(settings->label);
    if (settings->command.count)
        return string_format("command %.*s", (int)strcspn(settings->command.items[0], " "),
                             settings->command.items[0]);
    if (!source || !*source)
        return NULL;
    return is_url(source) ? url_shown(source) : file_shown(source);
}

bool feed_source_check(const struct feed_settings *settings, struct error *err)
{
    CLEANUP(strings_free) struct strings sources = { 0 };
    return feed_list_sources(settings, &sources, err);
}

static bool check_age(time_t modified, int64_t max_age_ms, struct error *err)
{
    if (!max_age_ms)
        return true;
    if (modified < 0)
        return fail(err, ERROR_FAILED, "the server does not say when it last changed; remove `max_age`");
    double age_seconds = difftime(time(NULL), modified);
    return age_seconds * 1000 <= (double)max_age_ms ||
           fail(
               err, ERROR_FAILED,
               "it is %.1f hours old, older than `max_age` allows; check that the supplier still delivers it",
               age_seconds / 3600);
}

static bool open_source(const struct feed_settings *settings, const struct feed_copy *copy, size_t place,
                        struct unpacking *opened, struct error *err)
{
    time_t modified = -1;
    char *name =
        is_url(settings->source) ? url_part(settings->source, CURLUPART_PATH) : string_copy(settings->source);
    opened->name = name ? name : string_copy("");
    opened->source = copy ? feed_copy_open(copy, place, &modified, opened->waiter)
                          : feed_open_source(settings, &modified, opened->waiter, err);
    return opened->source && check_age(modified, settings->max_age_ms, err);
}

static bool read_content(const struct unpacking *content, const struct feed_settings *settings,
                         const struct feed_sink *sink, struct error *err)
{
    CLEANUP(decoder_free) struct decoder decoder = { 0 };
    if (!decoder_open(&decoder, content->source, settings->encoding, err))
        return false;
    const struct reader *reader = reader_choose(&decoder, content->name, settings, err);
    return reader && reader->read(&decoder, settings, sink, err);
}

/*
 * A corrupt archive yields garbage before its checksum fails. So after a reader's error, the archive is read
 * to its end, and its own error replaces the reader's.
 */
static bool read_whole(const struct unpacking *content, const struct feed_settings *settings,
                       const struct feed_sink *sink, const bool *has_enough, struct error *err)
{
    bool is_read = read_content(content, settings, sink, err);
    if (is_read && !*has_enough)
        return source_finish(content->source, err);
    return (is_read || err->kind == ERROR_FAILED) && source_verify(content->source, err) && is_read;
}

static bool read_source(const struct feed_settings *settings, const struct feed_copy *copy, size_t place,
                        struct feed_sink sink, const bool *has_enough, struct error *err)
{
    CLEANUP(unpacking_free)
    struct unpacking content = { .member = settings->member,
                                 .member_is_hint = settings->member_is_hint,
                                 .waiter = sink.waiter };
    if (!open_source(settings, copy, place, &content, err))
        return false;
    bool whole = unpack(&content, err) && read_whole(&content, settings, &sink, has_enough, err);
    if (!whole && err->kind != ERROR_FAILED)
        return false;
    if (!whole && settings->label && !source_size(content.source))
        return fail(err, ERROR_FAILED, "%s; " EMPTY_UPLOAD_REMEDY, err->message);
    /* If the file changed, that is the real cause of whatever seemed wrong with its content. */
    return source_unchanged(content.source, err) && whole;
}

static bool fail_in_page(const struct feed_settings *settings, size_t place, struct error *err)
{
    error_prefix(err, "page %zu", place + 1);
    return fail_in_source(settings, err);
}

static bool read_sources(const struct feed_settings *settings, const struct strings *sources,
                         const struct feed_copy *copy, struct multifile *multifile, struct error *err)
{
    struct feed_settings single = *settings;
    bool is_paged = sources->count > 1 && feed_is_download(settings);
    for (size_t i = 0; i < sources->count && !multifile->has_enough; i++) {
        single.source = sources->items[i];
        if (sources->count > 1 && !is_paged)
            log_info("reading file %zu of %zu, %s", i + 1, sources->count, single.source);
        struct feed_sink sink =
            multifile_begin_file(multifile, is_paged ? "an earlier page" : single.source, i + 1);
        if (!read_source(&single, copy, i, sink, &multifile->has_enough, err))
            return is_paged ? fail_in_page(&single, i, err) : fail_in_source(&single, err);
    }
    return true;
}

/*
 * Reads all pages once, to collect their fields. It also fixes the format and the path of the records to
 * those of the first page, so that an error's text cannot pass for a page without records.
 */
static bool discover_pages(struct pages *pages, struct feed_settings *settings, const struct feed_copy *copy,
                           struct error *err)
{
    log_info("the feed has %zu pages", copy->sources.count);
    for (size_t i = 0; i < copy->sources.count && !pages->is_table; i++) {
        if (!read_source(settings, copy, i, pages_sink(pages), &pages->is_table, err))
            return fail_in_page(settings, i, err);
        pages_end_page(pages);
        settings->format = settings->format ?: pages->format;
        settings->records = settings->records ?: pages->records;
    }
    return true;
}

/* Reads the sources as one feed, a second time if multifile.h asks for it. `copy` may be NULL. */
static bool read_multifile(struct feed_settings settings, const struct strings *sources,
                           const struct feed_copy *copy, const struct feed_sink *sink, struct error *err)
{
    CLEANUP(pages_free) struct pages pages = { .sink = sink };
    bool has_records_setting = settings.records != NULL;
    if (copy && sources->count > 1 && feed_is_download(&settings) &&
        !discover_pages(&pages, &settings, copy, err))
        return false;
    settings.records_were_found = !has_records_setting;
    CLEANUP(multifile_free)
    struct multifile multifile = { .sink = sink, .all_names = pages.format ? &pages.names : NULL };
    return read_sources(&settings, sources, copy, &multifile, err) ||
           (multifile.must_restart && read_sources(&settings, sources, copy, &multifile, err));
}

static bool supply_text(void *rest, struct buffer *out, bool *ended, struct error *err)
{
    (void)err;
    *ended = !((struct text *)rest)->length;
    buffer_add_text(out, *(struct text *)rest);
    ((struct text *)rest)->length = 0;
    return true;
}

static bool read_text(const struct feed_settings *settings, const struct feed_sink *sink, struct error *err)
{
    struct text *rest = allocate(1, sizeof *rest);
    *rest = settings->content;
    CLEANUP(unpacking_free)
    struct unpacking content = {
        .source = source_new((struct supply){ rest, supply_text, .fd = -1, .close = free }, sink->waiter),
        .name = string_copy("")
    };
    return read_content(&content, settings, sink, err);
}

bool feed_read(const struct feed_settings *settings, const struct feed_sink *sink, struct error *err)
{
    if (settings->content.data)
        return read_text(settings, sink, err);
    const struct feed_copy *copy = NULL;
    if (!feed_settings_check(settings, err) ||
        !feed_share_get(settings->share, settings, sink->waiter, &copy, err))
        return false;
    if (copy)
        return read_multifile(*settings, &copy->sources, copy, sink, err);
    if (feed_is_download(settings)) {
        CLEANUP(feed_copy_free) struct feed_copy own = { .is_private = true };
        return feed_copy_fetch(&own, settings, sink->waiter, err) &&
               read_multifile(*settings, &own.sources, &own, sink, err);
    }
    CLEANUP(strings_free) struct strings listed = { 0 };
    return feed_list_sources(settings, &listed, err) && read_multifile(*settings, &listed, NULL, sink, err);
}

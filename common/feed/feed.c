#include "common/feed/feed.h"

#include "common/feed/content.h"

bool feed_settings_check(const struct feed_settings *settings, struct error *err)
{
    if (settings->encoding && !decoder_check_encoding(settings->encoding, err))
        return false;
    return content_check_settings(settings, err);
}

static bool require_source(const struct feed_settings *settings, struct error *err)
{
    return (settings->source && *settings->source) ||
           fail(err, ERROR_CONFIG, "there is no feed to read; set `source`, or pass --file");
}

bool feed_source_check(const struct feed_settings *settings, struct error *err)
{
    if (!require_source(settings, err))
        return false;
    return source_check(settings->source, err) || fail_at(err, "%s", source_name(settings->source));
}

static bool read_content(struct source *source, const struct feed_settings *settings,
                         const struct feed_sink *sink, struct error *err)
{
    CLEANUP(decoder_free) struct decoder decoder = { 0 };
    if (!decoder_open(&decoder, source, settings->encoding, err))
        return false;
    const struct reader *reader = content_find_reader(&decoder, settings->source, settings->format, err);
    return reader && reader->read(&decoder, settings, sink, err);
}

static bool read_source(const struct feed_settings *settings, const struct feed_sink *sink, struct error *err)
{
    CLEANUP(source_closep) struct source *source = source_open(settings->source, sink->waiter, err);
    if (!source)
        return false;
    bool whole = read_content(source, settings, sink, err);
    if (!whole && err->kind != ERROR_FAILED)
        return false;
    /* If the file changed, that is the real cause of whatever seemed wrong with its content. */
    return source_unchanged(source, err) && whole;
}

bool feed_read(const struct feed_settings *settings, const struct feed_sink *sink, struct error *err)
{
    if (!require_source(settings, err) || !feed_settings_check(settings, err))
        return false;
    return read_source(settings, sink, err) || fail_at(err, "%s", source_name(settings->source));
}

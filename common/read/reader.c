/* The table of formats, and the choice among them. */
#include "common/read/reader.h"

#include "common/read/content.h"
#include "common/read/corrections.h"

/* JSON Lines is recognised only if its first line ends within this many bytes. */
enum { FIRST_LINE_BYTES = 512 << 10 };

/* Where several formats have one kind of content, the content alone chooses the first of them. */
static const struct format {
    const char *name;       /* as the `format` setting spells it */
    const char *title;      /* for messages */
    const char *extensions; /* each followed by a space */
    enum content_kind kind;
    const struct reader *reader;
} formats[] = {
    { "csv", "CSV text", ".csv .tsv ", CONTENT_PLAIN, &csv_reader },
    { "json", "JSON", ".json ", CONTENT_JSON, &json_reader },
    { "jsonl", "JSON Lines", ".jsonl .ndjson ", CONTENT_JSON, &jsonl_reader },
    { "xml", "XML", ".xml .rss .atom ", CONTENT_XML, &xml_reader },
    { "xlsx", "an xlsx workbook", ".xlsx .xlsm ", CONTENT_ZIP, &xlsx_reader },
};

/* The format that `setting` names or, if that is NULL, the one with the file's extension; or NULL. */
static const struct format *find_format(const char *setting, const char *file_name)
{
    CLEANUP(freep) char *extension = string_format("%s ", strrchr(file_name, '.') ?: "?");
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (setting ? strcmp(format->name, setting) == 0 : strcasestr(format->extensions, extension) != NULL)
            return format;
    return NULL;
}

/* Plain text contradicts nothing: the format's own reader says best what is wrong with it. */
static const struct format *choose_format(struct decoder *decoder, enum content_kind kind, const char *name,
                                          const char *setting, struct error *err)
{
    const struct format *seen = formats;
    while (seen->kind != kind)
        seen++;
    const struct format *said = find_format(setting, name);
    if (said && kind != CONTENT_PLAIN && kind != said->kind) {
        if (kind == CONTENT_ZIP && xlsx_holds_corrections(decoder))
            return seen;
        error_set(
            err, ERROR_FAILED,
            "the content is %s, not %s; if it is the feed and not an error message, set `format` to \"%s\"",
            seen->title, said->title, seen->name);
        return NULL;
    }
    if (setting || kind != CONTENT_JSON)
        return said ? said : seen;
    if (!decoder_fill(decoder, FIRST_LINE_BYTES, err))
        return NULL;
    if (starts_with(text_trim(decoder->unread), text_of("[")))
        return seen;
    return jsonl_recognize(decoder->unread) ? find_format("jsonl", name) : said ? said : seen;
}

const struct reader *reader_choose(struct decoder *decoder, const char *name,
                                   const struct feed_settings *settings, struct error *err)
{
    if (!decoder_fill(decoder, CONTENT_SAMPLE_BYTES, err))
        return NULL;
    if (corrections_recognize(decoder->unread))
        return &corrections_reader;
    /* With `records`, someone has looked at the markup and wants it read as XML. */
    if (!settings->records && !content_check_disguise(decoder->unread, name, err))
        return NULL;
    enum content_kind kind;
    if (!content_classify(decoder->unread, &kind, err))
        return NULL;
    const struct format *format = choose_format(decoder, kind, name, settings->format, err);
    return format ? format->reader : NULL;
}

bool readers_check_settings(const struct feed_settings *settings, struct error *err)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (format->reader->check && !format->reader->check(settings, err))
            return false;
    return true;
}

#include "common/feed/content.h"

#include "common/feed/corrections.h"

#include <ctype.h>

enum { START_BYTES = 1024 };

#define UNPACK "unpack it first"
#define EXPORT "export the feed as CSV"

static const struct signature {
    const char *bytes, *name, *remedy;
} signatures[] = {
    { "\x1f\x8b", "compressed with gzip", UNPACK },
    { "\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK },
    { "BZh", "compressed with bzip2", UNPACK },
    { "\xfd\x37zXZ", "compressed with xz", UNPACK },
    { "PK\x03\x04", "a zip archive or an xlsx workbook", UNPACK ", or " EXPORT },
    { "\xd0\xcf\x11\xe0", "an xls workbook", EXPORT },
    { "%PDF-", "a PDF document", EXPORT },
};

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* Only the first line counts: further down, a stray control character is one row's fault. */
static bool is_binary(struct text start)
{
    for (size_t at = 0; at < start.length && !is_one_of(start.data[at], "\r\n"); at++)
        if ((uint8_t)start.data[at] < '\t')
            return true;
    return false;
}

/* A header such as <TICKER>,<DATE> is not markup. */
static bool is_markup(const char *start)
{
    if (start[0] != '<' || !(isalpha((uint8_t)start[1]) || is_one_of(start[1], "?!")))
        return false;
    const char *tag_end = strchr(start, '>');
    return !tag_end || !is_one_of(tag_end[1], ",;|\t");
}

static bool is_html(const char *markup)
{
    static const char *const tags[] = { "<!doctype html", "<html", "<head>", "<body", "<h1", "<br",
                                        "<div",           "<p>" };
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        const char *found = strcasestr(markup, tags[i]);
        if (found && (strchr(tags[i], '>') || !isalpha((uint8_t)found[strlen(tags[i])])))
            return true;
    }
    return false;
}

/* A header such as [sku],[name] is not JSON. */
static bool is_json(const char *start)
{
    return is_one_of(start[0], "{[") && is_one_of(*skip_blanks(start + 1), "{[\"]}");
}

static bool refuse(const char *name, const char *remedy, struct error *err)
{
    return fail(err, ERROR_FAILED, "the content is %s, not CSV text; %s", name, remedy);
}

static bool check_is_csv(struct text start, struct error *err)
{
    for (const struct signature *known = signatures; known < signatures + COUNT_OF(signatures); known++)
        if (starts_with(start, text_of(known->bytes)))
            return refuse(known->name, known->remedy, err);
    if (is_binary(start))
        return refuse("binary", "if it is UTF-16 without a byte-order mark, set `encoding` to \"UTF-16LE\"",
                      err);
    CLEANUP(freep) char *string = string_format("%.*s", (int)start.length, start.data);
    const char *first = skip_blanks(string);
    if (is_markup(first) && is_html(first))
        return refuse("an HTML page", "the download probably met an error or a login page", err);
    if (is_markup(first))
        return refuse("XML", EXPORT, err);
    return !is_json(first) || refuse("JSON", EXPORT, err);
}

const struct reader *content_find_reader(struct decoder *decoder, struct error *err)
{
    if (!decoder_fill(decoder, START_BYTES, err))
        return NULL;
    struct text start = decoder->unread;
    if (start.length > START_BYTES)
        start.length = START_BYTES;
    if (corrections_recognize(start))
        return &corrections_reader;
    return check_is_csv(start, err) ? &csv_reader : NULL;
}

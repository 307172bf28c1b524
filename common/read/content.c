#include "common/read/content.h"

#include "common/read/corrections.h"
#include "common/read/source/unpack.h"

#include <ctype.h>
#include <sys/param.h>

enum { START_BYTES = 4096, STYLES_BYTES = 64 << 10, FIRST_LINE_BYTES = 512 << 10 };

#define EXCEL_2003_NAMESPACE "urn:schemas-microsoft-com:office:spreadsheet"
#define EXCEL_HTML_NAMESPACE "urn:schemas-microsoft-com:office:excel"

enum look { LOOKS_PLAIN, LOOKS_JSON, LOOKS_XML, LOOKS_ZIP };

static const struct format {
    const char *name, *title, *extensions;
    enum look look;
    const struct reader *reader;
} formats[] = {
    { "csv", "CSV text", ".csv .tsv ", LOOKS_PLAIN, &csv_reader },

    { "json", "JSON", ".json ", LOOKS_JSON, &json_reader },
    { "jsonl", "JSON Lines", ".jsonl .ndjson ", LOOKS_JSON, &jsonl_reader },

    { "xml", "XML", ".xml .rss .atom ", LOOKS_XML, &xml_reader },

    { "xlsx", "an xlsx workbook", ".xlsx .xlsm ", LOOKS_ZIP, &xlsx_reader },
};

#define EACH_FORMAT(each) \
    for (const struct format *each = formats; each < formats + COUNT_OF(formats); each++)

static const struct signature {
    const char *bytes, *name, *remedy;
} unreadable[] = {
    { "\xd0\xcf\x11\xe0", "an xls workbook, or one with a password", WORKBOOK_REMEDY },
    { "%PDF-", "a PDF document", "ask for the feed as CSV or xlsx" },
    { "7z\xbc\xaf", "a 7z archive", "unpack it with `command`" },
    { "Rar!\x1a", "a RAR archive", "unpack it with `command`" },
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

static const char *skip_prolog(const char *at)
{
    for (;;) {
        const char *closer = strncmp(at, "<?", 2) == 0 ? "?>" : strncmp(at, "<!--", 4) == 0 ? "-->" : NULL;
        const char *end = closer ? strstr(at, closer) : NULL;
        if (!end)
            return at;
        at = skip_blanks(end + strlen(closer));
    }
}

/* Only the first tag counts: an XML feed's descriptions may well hold HTML. */
static bool is_html(const char *markup)
{
    static const char *const tags[] = { "<!doctype html", "<html",   "<head", "<body", "<title",
                                        "<meta",          "<script", "<h1",   "<h2",   "<br",
                                        "<div",           "<p",      "<b",    "<pre",  "<center" };
    const char *first = skip_prolog(markup);
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (strncasecmp(first, tags[i], strlen(tags[i])) == 0 &&
            is_one_of(first[strlen(tags[i])], " \t\r\n/>"))
            return true;
    return false;
}

/* A header such as [sku],[name] is not JSON. */
static bool is_json(const char *start)
{
    return is_one_of(start[0], "{[") && is_one_of(*skip_blanks(start + 1), "{[\"]}");
}

/* In one JSON document, no object follows another without a comma. */
static bool is_json_lines(struct text text)
{
    text = text_trim(text);
    const char *end = memchr(text.data, '\n', text.length);
    if (!end || text.data[0] != '{')
        return false;
    size_t length = (size_t)(end - text.data);
    struct text first = text_trim((struct text){ text.data, length });
    return first.data[first.length - 1] == '}' &&
           starts_with(text_trim((struct text){ end, text.length - length }), text_of("{"));
}

static bool refuse(const char *name, const char *remedy, struct error *err)
{
    return fail(err, ERROR_FAILED, "the content is %s, not a feed; %s", name, remedy);
}

/* Excel opens these as workbooks, so exports name them .xls. As XML, their records would be nameless cells.
 */
static bool check_disguise(struct text text, const char *name, struct error *err)
{
    CLEANUP(freep) char *string = string_format("%.*s", (int)MIN(text.length, STYLES_BYTES), text.data);
    const char *first = skip_blanks(string), *root = skip_prolog(first), *extension = strrchr(name, '.');
    if (!is_markup(first))
        return true;
    size_t tag_length = strcspn(root, ">");
    const char *kind = NULL;
    if (memmem(root, tag_length, EXCEL_2003_NAMESPACE, strlen(EXCEL_2003_NAMESPACE)) &&
        memmem(root, tag_length, "Workbook", strlen("Workbook")))
        kind = "an Excel 2003 XML workbook";
    else if (is_html(first) && strstr(root, EXCEL_HTML_NAMESPACE))
        kind = "an HTML table saved by Excel";
    else if (extension && strcasecmp(extension, ".xls") == 0 && strcasestr(root, "<table") &&
             strcasestr(root, "<tr"))
        kind = "an HTML table named .xls";
    return !kind ||
           fail(err, ERROR_FAILED, "the content is %s, which feedd does not read; " WORKBOOK_REMEDY, kind);
}

static bool find_look(struct text start, enum look *look, struct error *err)
{
    *look = LOOKS_ZIP;
    if (starts_with(start, text_of(ZIP_SIGNATURE)))
        return true;
    for (const struct signature *known = unreadable; known < unreadable + COUNT_OF(unreadable); known++)
        if (starts_with(start, text_of(known->bytes)))
            return refuse(known->name, known->remedy, err);
    if (is_binary(start))
        return refuse("binary", "if it is UTF-16 without a byte-order mark, set `encoding` to \"UTF-16LE\"",
                      err);
    CLEANUP(freep) char *string = string_format("%.*s", (int)start.length, start.data);
    const char *first = skip_blanks(string);
    *look = is_markup(first) ? LOOKS_XML : is_json(first) ? LOOKS_JSON : LOOKS_PLAIN;
    return *look != LOOKS_XML || !is_html(first) ||
           refuse("an HTML page", "the download probably met an error or a login page", err);
}

static const struct format *format_named(const char *name)
{
    EACH_FORMAT(format)
    if (strcmp(format->name, name) == 0)
        return format;
    return NULL;
}

static const struct format *format_of_file(const char *name)
{
    const char *extension = strrchr(name, '.');
    CLEANUP(freep) char *word = string_format("%s ", extension ? extension : "?");
    EACH_FORMAT(format)
    if (strcasestr(format->extensions, word))
        return format;
    return NULL;
}

static const struct format *format_of_look(enum look look)
{
    const struct format *format = formats;
    while (format->look != look)
        format++;
    return format;
}

/* Plain text contradicts nothing: the format's own reader says best what is wrong with it. */
static const struct format *choose_format(struct decoder *decoder, enum look look, const char *name,
                                          const char *setting, struct error *err)
{
    const struct format *seen = format_of_look(look);
    const struct format *said = setting ? format_named(setting) : format_of_file(name);
    if (said && look != LOOKS_PLAIN && look != said->look) {
        if (look == LOOKS_ZIP && xlsx_holds_corrections(decoder))
            return seen;
        error_set(
            err, ERROR_FAILED,
            "the content is %s, not %s; if it is the feed and not an error message, set `format` to \"%s\"",
            seen->title, said->title, seen->name);
        return NULL;
    }
    if (setting || look != LOOKS_JSON)
        return said ? said : seen;
    if (!decoder_fill(decoder, FIRST_LINE_BYTES, err))
        return NULL;
    if (starts_with(text_trim(decoder->unread), text_of("[")))
        return seen;
    return is_json_lines(decoder->unread) ? format_named("jsonl") : said ? said : seen;
}

const struct reader *content_find_reader(struct decoder *decoder, const char *name,
                                         const struct feed_settings *settings, struct error *err)
{
    if (!decoder_fill(decoder, STYLES_BYTES, err))
        return NULL;
    struct text start = { decoder->unread.data, MIN(decoder->unread.length, START_BYTES) };
    if (corrections_recognize(start))
        return &corrections_reader;
    /* With `records`, someone has looked at the markup and wants it read as XML. */
    if (!settings->records && !check_disguise(decoder->unread, name, err))
        return NULL;
    enum look look;
    const struct format *format =
        find_look(start, &look, err) ? choose_format(decoder, look, name, settings->format, err) : NULL;
    if (format && !format->reader)
        error_set(err, ERROR_FAILED, "the content is %s; export the feed as CSV", format->title);
    return format ? format->reader : NULL;
}

bool content_check_settings(const struct feed_settings *settings, struct error *err)
{
    EACH_FORMAT(format)
    if (format->reader && format->reader->check && !format->reader->check(settings, err))
        return false;
    return true;
}

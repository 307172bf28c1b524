#include "common/read/content.h"

#include "common/read/scan.h"
#include "common/read/source/unpack.h"

#include <ctype.h>
#include <sys/param.h>

/* Most kinds of content show within this many bytes. */
enum { START_BYTES = 4096 };

#define EXCEL_2003_NAMESPACE "urn:schemas-microsoft-com:office:spreadsheet"
#define EXCEL_HTML_NAMESPACE "urn:schemas-microsoft-com:office:excel"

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

static bool refuse(const char *name, const char *remedy, struct error *err)
{
    return fail(err, ERROR_FAILED, "the content is %s, not a feed; %s", name, remedy);
}

/* Exports name these .xls because Excel opens them. Read as XML, their records would be nameless cells. */
bool content_check_disguise(struct text text, const char *name, struct error *err)
{
    CLEANUP(freep)
    char *string = string_format("%.*s", (int)MIN(text.length, CONTENT_SAMPLE_BYTES), text.data);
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

bool content_classify(struct text start, enum content_kind *kind, struct error *err)
{
    start.length = MIN(start.length, START_BYTES);
    *kind = CONTENT_ZIP;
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
    *kind = is_markup(first) ? CONTENT_XML : is_json(first) ? CONTENT_JSON : CONTENT_PLAIN;
    return *kind != CONTENT_XML || !is_html(first) ||
           refuse("an HTML page", "the download probably met an error or a login page", err);
}

#include "common/read/xlsx/part.h"

#include "common/read/source/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 << 10, MOST_DEPTH = 64 };
/* libxml2 takes quadratic time over one tag's attributes. */
enum { MOST_TAG_MEBIBYTES = 1 };

DEFINE_CLEANUP(struct archive *, archive_read_free)

struct part_parsing {
    const char *path;
    const struct part_handler *handler;
    void *context;
    xmlParserCtxt *parser;
    size_t depth;
    size_t silent_bytes; /* pushed since the last tag or text */
    bool stopped;        /* the rest of the piece is passed over */
    struct error *err;
};

bool package_open(struct package *package, struct source *source, struct waiter waiter, struct error *err)
{
    package->waiter = waiter;
    if (!source_file(source, &package->fd, err))
        return false;
    package->allowance =
        MAX(source_size(source) * SOURCE_MOST_EXPANSION, (uint64_t)SOURCE_HARMLESS_MIB << 20);
    return true;
}

bool package_spend(struct package *package, uint64_t bytes, struct error *err)
{
    if (bytes > package->allowance)
        return fail(err, ERROR_FAILED,
                    "the workbook unpacks to more than %d times its size; export the feed as CSV",
                    SOURCE_MOST_EXPANSION);
    package->allowance -= bytes;
    return true;
}

bool fail_as_corrupt(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *cause = string_vformat(format, arguments);
    va_end(arguments);
    return fail(err, ERROR_FAILED, "the workbook is cut short or corrupt: %s; fetch or save it again", cause);
}

bool parse_index(struct text text, size_t *index)
{
    *index = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        *index = *index * 10 + (size_t)(text.data[i] - '0');
    }
    return text.length > 0 && text.length <= 9;
}

char *element_string(const struct element *element, const char *name)
{
    struct text value = element_attribute(element, name);
    char *string = allocate(value.length + 1, 1), *out = string;
    /* libxml2 leaves each ampersand as "&#38;". */
    for (size_t at = 0; at < value.length; at += value.data[at] == '&' ? strlen("&#38;") : 1)
        *out++ = value.data[at];
    return string;
}

static void on_open(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                    int namespace_count, const xmlChar **namespaces, int attribute_count, int defaulted_count,
                    const xmlChar **attributes)
{
    (void)prefix, (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted_count;
    struct part_parsing *parsing = context;
    struct element element = { (const char *)name, (const struct sax_attribute *)attributes,
                               attribute_count };
    parsing->silent_bytes = 0;
    if (parsing->stopped)
        return;
    if (++parsing->depth > MOST_DEPTH)
        parsing->stopped =
            !fail_as_corrupt(parsing->err, "%s is nested more than %d deep", parsing->path, MOST_DEPTH);
    else if (parsing->handler->open)
        parsing->stopped = !parsing->handler->open(parsing->context, &element, parsing->err);
}

static void on_close(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    (void)prefix, (void)uri;
    struct part_parsing *parsing = context;
    parsing->depth--;
    if (!parsing->stopped && parsing->handler->close)
        parsing->stopped = !parsing->handler->close(parsing->context, (const char *)name, parsing->err);
}

static void on_text(void *context, const xmlChar *data, int length)
{
    struct part_parsing *parsing = context;
    struct text text = { (const char *)data, (size_t)length };
    parsing->silent_bytes = 0;
    if (parsing->handler->text && !parsing->stopped)
        parsing->stopped = !parsing->handler->text(parsing->context, text, parsing->err);
}

/* The format forbids a DOCTYPE. Refusing it means that no entity is ever declared or loaded. */
static void on_doctype(void *context, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id)
{
    (void)name, (void)public_id, (void)system_id;
    struct part_parsing *parsing = context;
    fail_as_corrupt(parsing->err, "%s has a DOCTYPE", parsing->path);
    parsing->stopped = true;
    xmlStopParser(parsing->parser);
}

static void on_error(void *context, sax_error error)
{
    struct part_parsing *parsing = context;
    if (error->level == XML_ERR_FATAL && !parsing->stopped)
        parsing->stopped =
            !fail_as_corrupt(parsing->err, "%s (%s)", parsing->path,
                             TEXT_SHOW(text_trim(text_of(error->message ? error->message : ""))));
}

static bool fail_in_zip(struct archive *zip, struct error *err)
{
    const char *cause = archive_error_string(zip), *method = unpack_unsupported_method(cause);
    if (method)
        return fail(err, ERROR_FAILED,
                    "the workbook is packed with %s, which feedd cannot read; save it again "
                    "in a spreadsheet",
                    method);
    return fail_as_corrupt(err, "%s", TEXT_SHOW(text_trim(text_of(cause ? cause : "it cannot be unpacked"))));
}

/* `*found` is NULL if an optional part is absent. */
static bool seek_part(struct archive *zip, const struct package *package, const char *path, bool is_optional,
                      struct archive_entry **found, struct error *err)
{
    archive_read_support_format_zip_seekable(zip);
    int status =
        lseek(package->fd, 0, SEEK_SET) ? ARCHIVE_FATAL : archive_read_open_fd(zip, package->fd, BLOCK_BYTES);
    struct archive_entry *entry;
    /* A warning here is of a name that the locale cannot spell. */
    while (status >= ARCHIVE_WARN && (status = archive_read_next_header(zip, &entry)) >= ARCHIVE_WARN &&
           status != ARCHIVE_EOF) {
        const char *name = archive_entry_pathname(entry);
        if (name && strcasecmp(name, path) == 0) {
            *found = entry;
            return true;
        }
        if (!waiter_tick(package->waiter, err))
            return false;
    }
    *found = NULL;
    if (status != ARCHIVE_EOF)
        return fail_in_zip(zip, err);
    return is_optional || fail_as_corrupt(err, "it lacks %s", TEXT_SHOW(text_of(path)));
}

static bool check_size(const char *path, uint64_t bytes, uint64_t most_mebibytes, struct error *err)
{
    return bytes <= most_mebibytes << 20 ||
           fail(err, ERROR_FAILED,
                "%s in the workbook unpacks to more than %" PRIu64 " MiB; export the feed as CSV", path,
                most_mebibytes);
}

/* An empty piece is the last. False if the reading has ended early, with an error or without. */
static bool push(struct part_parsing *parsing, const char *piece, size_t length)
{
    parsing->silent_bytes += length;
    if (parsing->silent_bytes > MOST_TAG_MEBIBYTES << 20)
        return fail_as_corrupt(parsing->err, "%s has a tag of more than %d MiB", parsing->path,
                               MOST_TAG_MEBIBYTES);
    xmlParseChunk(parsing->parser, piece, (int)length, length == 0);
    if (parsing->stopped)
        return false;
    return length || !parsing->depth || fail_as_corrupt(parsing->err, "%s ends early", parsing->path);
}

/* libarchive verifies the checksum in the last, empty read. */
static bool parse_pieces(struct part_parsing *parsing, struct archive *zip, struct package *package)
{
    char piece[SAX_PIECE_BYTES];
    uint64_t total = 0;
    for (la_ssize_t length = 1; length > 0;) {
        length = archive_read_data(zip, piece, sizeof piece);
        if (length < 0)
            return fail_in_zip(zip, parsing->err);
        total += (uint64_t)length;
        if (!waiter_tick(package->waiter, parsing->err) ||
            !check_size(parsing->path, total, parsing->handler->most_mebibytes, parsing->err) ||
            !package_spend(package, (uint64_t)length, parsing->err) || !push(parsing, piece, (size_t)length))
            return !parsing->err->kind;
    }
    return true;
}

bool part_read(struct package *package, const char *path, const struct part_handler *handler, void *context,
               struct error *err)
{
    static const xmlSAXHandler events = { .startElementNs = on_open,
                                          .endElementNs = on_close,
                                          .characters = on_text,
                                          .ignorableWhitespace = on_text,
                                          .internalSubset = on_doctype,
                                          .serror = on_error };
    CLEANUP(archive_read_freep) struct archive *zip = archive_read_new();
    struct archive_entry *entry = NULL;
    if (!seek_part(zip, package, path, handler->is_optional, &entry, err))
        return false;
    if (!entry)
        return true;
    struct error failure = { 0 };
    struct part_parsing parsing = { TEXT_SHOW(text_of(path)), handler, context, .err = &failure };
    CLEANUP(sax_freep) xmlParserCtxt *parser = sax_new(events, &parsing, 0);
    parsing.parser = parser;
    if (check_size(parsing.path, (uint64_t)archive_entry_size(entry), handler->most_mebibytes, &failure) &&
        parse_pieces(&parsing, zip, package))
        return true;
    *err = failure;
    return false;
}

bool part_search(struct package *package, const char *path, const char *word, bool *found, struct error *err)
{
    CLEANUP(archive_read_freep) struct archive *zip = archive_read_new();
    struct archive_entry *entry = NULL;
    if (!seek_part(zip, package, path, false, &entry, err))
        return false;
    char block[BLOCK_BYTES];
    uint64_t total = 0;
    *found = false;
    for (size_t kept = 0; !*found;) {
        la_ssize_t length = archive_read_data(zip, block + kept, sizeof block - kept);
        if (length <= 0)
            return length == 0 || fail_in_zip(zip, err);
        size_t end = kept + (size_t)length;
        /* A zero byte shows UTF-16, in which only the parser can tell. */
        *found = memmem(block, end, word, strlen(word)) || (!total && memchr(block, 0, end));
        total += (uint64_t)length;
        if (!waiter_tick(package->waiter, err) || !package_spend(package, (uint64_t)length, err) ||
            !check_size(TEXT_SHOW(text_of(path)), total, SHEET_MEBIBYTES, err))
            return false;
        kept = MIN(end, strlen(word));
        memmove(block, block + end - kept, kept);
    }
    return true;
}

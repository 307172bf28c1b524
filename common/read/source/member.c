/* Chooses the feed among the members of a zip or tar archive, and reads it. */
#include "common/read/source/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <fnmatch.h>
#include <locale.h>

enum { MOST_NAMES_SHOWN = 8 };

/* What suppliers and their computers pack along with a feed. */
static const char *const companions[] = {
    ".*",     "readme*", "licen[cs]e*", "thumbs.db", "*.png", "*.jpg", "*.jpeg", "*.gif",
    "*.webp", "*.svg",   "*.tif",       "*.tiff",    "*.bmp", "*.mp4", "*.pdf",  "*.doc",
    "*.docx", "*.md",    "*.htm",       "*.html",    "*.xsd", "*.dtd", "*.md5",  "*.sha*",
};

struct member_matches {
    size_t count, place; /* the place is the last one's, among all entries */
    struct buffer names;
};

struct member_list {
    struct member_matches data, named;
    bool is_workbook, is_open_document;
};

DEFINE_CLEANUP(struct archive *, archive_read_free)

/* libarchive has no error code for this. Windows packs large files with Deflate64, which it cannot read. */
const char *unpack_unsupported_method(const char *cause)
{
    if (!cause || !strstr(cause, "Unsupported ZIP compression method"))
        return NULL;
    return strstr(cause, "deflation-64") ? "Deflate64" : "an unusual method";
}

static bool fail_reading(struct archive *archive, struct error *err)
{
    const char *cause = archive_error_string(archive);
    const char *method = unpack_unsupported_method(cause);
    if (method)
        return fail(
            err, ERROR_FAILED,
            "the archive is packed with %s, which feedd cannot read; unpack it with `command`, such as "
            "[\"unzip\", \"-p\", \"feed.zip\"], or ask for a zip with plain Deflate",
            method);
    return fail_damaged("archive", cause, err);
}

/* The streaming zip reader is left out: it would accept an archive that is cut between two members. */
static struct archive *open_archive(struct source *source, struct error *err)
{
    CLEANUP(archive_read_freep) struct archive *archive = archive_read_new();
    archive_read_support_format_zip_seekable(archive);
    archive_read_support_format_tar(archive);
    int fd;
    if (!source_file(source, &fd, err))
        return NULL;
    if (archive_read_open_fd(archive, fd, SOURCE_BLOCK_BYTES) == ARCHIVE_OK)
        return TAKE(archive);
    fail_reading(archive, err);
    return NULL;
}

/* `*entry` is NULL after the last. libarchive gives names in the locale's encoding, or not at all. */
static bool next_entry(struct archive *archive, struct archive_entry **entry, struct error *err)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), usual = uselocale(utf8);
    int result = archive_read_next_header(archive, entry);
    uselocale(usual);
    if (utf8)
        freelocale(utf8);
    if (result == ARCHIVE_EOF)
        *entry = NULL;
    return result >= ARCHIVE_WARN || fail_reading(archive, err);
}

static const char *path_of(struct archive_entry *entry)
{
    const char *path = archive_entry_pathname(entry);
    return path ? path : "";
}

static bool is_companion(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(companions); i++)
        if (fnmatch(companions[i], basename(path), FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool is_named(const char *path, const char *member)
{
    return strcmp(member, path) == 0 ||
           fnmatch(member, strchr(member, '/') ? path : basename(path), FNM_PERIOD) == 0;
}

static void add_candidate(struct member_matches *candidates, const char *path, size_t place)
{
    candidates->place = place;
    if (++candidates->count <= MOST_NAMES_SHOWN)
        buffer_list(&candidates->names, ", ", "\"%s\"", TEXT_SHOW(text_of(path)));
    else if (candidates->count == MOST_NAMES_SHOWN + 1)
        buffer_printf(&candidates->names, ", ...");
}

static void note_file(struct member_list *list, const char *path, size_t place, const char *member)
{
    list->is_workbook |= strcmp(path, "[Content_Types].xml") == 0 || strcmp(path, "xl/workbook.xml") == 0;
    list->is_open_document |= place == 0 && strcmp(path, "mimetype") == 0;
    if (!is_companion(path))
        add_candidate(&list->data, path, place);
    if (member && is_named(path, member))
        add_candidate(&list->named, path, place);
}

static bool list_members(const struct unpacking *unpacking, struct member_list *list, struct error *err)
{
    CLEANUP(archive_read_freep) struct archive *archive = open_archive(unpacking->source, err);
    struct archive_entry *entry;
    for (size_t place = 0; archive && waiter_tick(unpacking->waiter, err) && next_entry(archive, &entry, err);
         place++) {
        if (!entry)
            return true;
        if (archive_entry_filetype(entry) == AE_IFREG)
            note_file(list, path_of(entry), place, unpacking->member);
    }
    return false;
}

static void list_free(struct member_list *list)
{
    buffer_free(&list->data.names);
    buffer_free(&list->named.names);
}

static bool choose(const struct unpacking *unpacking, struct member_list *list, size_t *place,
                   struct error *err)
{
    struct member_matches *fitting = list->named.count ? &list->named : &list->data;
    *place = fitting->place;
    if (list->is_open_document)
        return fail(err, ERROR_FAILED, "the content is an OpenDocument file; " WORKBOOK_REMEDY);
    if (!fitting->count)
        return fail(err, ERROR_FAILED, "the archive holds no data file; check its export, or set `member`");
    if (unpacking->member && !list->named.count && !unpacking->member_is_hint)
        return fail(err, ERROR_FAILED, "the archive has no member \"%s\"; set `member` to one of %s",
                    unpacking->member, buffer_string(&fitting->names));
    return fitting->count == 1 ||
           fail(err, ERROR_FAILED,
                "the archive holds %zu files that may be the feed; set `member` to one of %s", fitting->count,
                buffer_string(&fitting->names));
}

/* A wrong CRC is only a warning to libarchive, but it is negative too. */
static bool read_member(void *archive, struct buffer *out, bool *ended, struct error *err)
{
    la_ssize_t length = archive_read_data(archive, buffer_room(out, SOURCE_BLOCK_BYTES), SOURCE_BLOCK_BYTES);
    if (length < 0)
        return fail_reading(archive, err);
    out->length += (size_t)length;
    *ended = length == 0;
    return true;
}

static void close_member(void *archive)
{
    archive_read_free(archive);
}

static bool open_member(struct unpacking *unpacking, size_t place, struct error *err)
{
    CLEANUP(archive_read_freep) struct archive *archive = open_archive(unpacking->source, err);
    struct archive_entry *entry = NULL;
    for (size_t i = 0; i <= place; i++)
        if (!archive || !next_entry(archive, &entry, err) || (!entry && !fail_reading(archive, err)))
            return false;
    if (archive_entry_is_encrypted(entry))
        return fail(err, ERROR_FAILED, "the archive has a password; unpack it with `command`");
    if (!source_check_expansion(unpacking->source, (uint64_t)archive_entry_size(entry), err))
        return false;
    free(unpacking->name);
    unpacking->name = string_copy(path_of(entry));
    struct supply supply = { TAKE(archive), read_member, .close = close_member, .packed = unpacking->source };
    unpacking->source = source_new(supply, unpacking->waiter);
    return true;
}

bool unpack_member(struct unpacking *unpacking, struct error *err)
{
    CLEANUP(list_free) struct member_list list = { 0 };
    size_t place;
    if (!list_members(unpacking, &list, err))
        return false;
    return list.is_workbook || (choose(unpacking, &list, &place, err) && open_member(unpacking, place, err));
}

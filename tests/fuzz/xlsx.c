/*
 * Puts the input into a sound zip archive, so that it reaches the parsers of a workbook's parts. The first
 * byte chooses the place that the rest fills; everything else is a small, valid workbook.
 */
#include "common/base/buffer.h"
#include "common/read/feed.h"

#include <archive.h>
#include <archive_entry.h>
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A "~" stands before and after each place. */
static const struct part {
    const char *path, *xml;
} parts[] = {
    { "_rels/.rels", "<a>~<Relationship Type='/officeDocument' Target='xl/workbook.xml'/>~</a>" },
    { "xl/_rels/workbook.xml.rels", "<a><Relationship Id='1' Target='~sheet.xml~'/>"
                                    "<Relationship Type='/styles' Target='styles.xml'/>"
                                    "<Relationship Type='/sharedStrings' Target='/strings.xml'/>~~</a>" },
    { "xl/workbook.xml",
      "<a><workbookPr date1904='~0~'/><sheet name='a' id='1' ~~/><calcPr fullCalcOnLoad='1'/>~~</a>" },
    { "xl/styles.xml", "<a><numFmts><numFmt numFmtId='164' formatCode='~000-000~'/>~~</numFmts><cellXfs><xf/>"
                       "<xf numFmtId='164'/><xf numFmtId='22'/><xf numFmtId='~46~'/>~~</cellXfs></a>" },
    { "strings.xml", "<a><si><t>a</t></si><si>~<t>b</t>~</si><si><r><t>~c~</t></r></si>~~</a>" },
    { "xl/sheet.xml", "~~<a><sheetData>"
                      "<row><c t='s'><v>0</v></c><c t='s'><v>1</v></c><c t='s'><v>2</v></c></row>"
                      "<row r='~2~'><c s='1'><v>~15~</v></c><c s='2'><v>~45000.25~</v></c>"
                      "<c s='3'><v>~2~</v></c></row>"
                      "<row><c r='~A3~' t='~s~'><v>~2~</v></c><c ~~>~<f t='array' ref='B3:C4'/><v>1</v>~</c>"
                      "<c t='inlineStr'><is><t>_x~000D_~</t></is></c>~~</row>~~</sheetData>"
                      "<mergeCell ref='~C2:D3~'/>~~</a>" },
};

enum { PLACES = 28 };

/* `place` counts down through the parts. */
static void fill(const char *xml, int *place, struct text input, struct buffer *out)
{
    for (bool is_place = false; *xml; is_place = !is_place) {
        struct text piece = { xml, strcspn(xml, "~") };
        buffer_add_text(out, is_place && (*place)-- == 0 ? input : piece);
        xml += piece.length + (xml[piece.length] == '~');
    }
}

static void write_workbook(int fd, int place, struct text input)
{
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_zip_set_compression_store(zip);
    archive_write_open_fd(zip, fd);
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++) {
        CLEANUP(buffer_free) struct buffer xml = { 0 };
        fill(part->xml, &place, input, &xml);
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, part->path);
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, (la_int64_t)xml.length);
        archive_write_header(zip, entry);
        archive_write_data(zip, xml.data, xml.length);
        archive_entry_free(entry);
    }
    archive_write_free(zip);
}

struct seen {
    size_t name_count, records;
};

static bool use_names(void *context, const struct feed_header *header, struct error *err)
{
    (void)err;
    ((struct seen *)context)->name_count = header->count;
    for (size_t i = 0; i < header->count; i++)
        header->shapes[i] = FEED_SINGLE;
    return true;
}

static enum feed_next check_record(void *context, const struct feed_record *record, struct error *err)
{
    (void)err;
    struct seen *seen = context;
    seen->records++;
    assert(record->line > seen->records);
    for (size_t i = 0; i < seen->name_count; i++) {
        struct text field = record->fields[i];
        size_t valid = text_valid_length(field);
        assert(valid == field.length || field.data[valid] == '\0');
        assert(!record->is_number[i] || (field.length && !memchr(field.data, 'E', field.length)));
    }
    return FEED_MORE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("workbook", 0);
    write_workbook(fd, size ? data[0] % PLACES : PLACES,
                   (struct text){ (const char *)data + !!size, size - !!size });
    CLEANUP(freep) char *path = string_format("/proc/self/fd/%d", fd);
    struct seen seen = { 0 };
    struct feed_sink sink = { .context = &seen, .header = use_names, .record = check_record };
    struct error err = { 0 };
    bool whole = feed_read(&(struct feed_settings){ .source = path, .format = "xlsx" }, &sink, &err);
    assert(whole ? seen.name_count > 0 : err.kind == ERROR_FAILED);
    /* The empty input leaves the workbook as it is, and shows that the parsers are reached. */
    assert(size || (whole && seen.records == 2));
    close(fd);
    return 0;
}

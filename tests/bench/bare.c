/* Runs a format's parser library over a file, with callbacks that only count: the floor for planning. */
#include "common/base/base.h"

#include <archive.h>
#include <csv.h>
#include <libxml/parser.h>
#include <stdio.h>
#include <string.h>
#include <yajl/yajl_parse.h>

static char block[128 << 10];
static size_t values;

static void count_field(void *field, size_t length, void *context)
{
    (void)field, (void)length, (void)context;
    values++;
}

static int count_string(void *context, const unsigned char *string, size_t length)
{
    (void)context, (void)string, (void)length;
    values++;
    return 1;
}

static void count_text(void *context, const xmlChar *text, int length)
{
    count_string(context, text, (size_t)length);
}

static void count_end(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    (void)prefix, (void)uri;
    count_string(context, name, 0);
}

static bool parse_csv(FILE *file)
{
    struct csv_parser parser;
    bool well = csv_init(&parser, 0) == 0;
    for (size_t length; well && (length = fread(block, 1, sizeof block, file));)
        well = csv_parse(&parser, block, length, count_field, NULL, NULL) == length;
    csv_free(&parser);
    return well;
}

static bool parse_json(FILE *file)
{
    static const yajl_callbacks callbacks = { .yajl_string = count_string, .yajl_map_key = count_string };
    yajl_handle parser = yajl_alloc(&callbacks, NULL, NULL);
    bool well = yajl_config(parser, yajl_allow_multiple_values, 1);
    for (size_t length; well && (length = fread(block, 1, sizeof block, file));)
        well = yajl_parse(parser, (const unsigned char *)block, length) == yajl_status_ok;
    yajl_free(parser);
    return well;
}

static bool parse_xml(FILE *file, struct archive *member)
{
    xmlSAXHandler handler = { .characters = count_text,
                              .initialized = XML_SAX2_MAGIC,
                              .endElementNs = count_end };
    xmlParserCtxtPtr parser = xmlCreatePushParserCtxt(&handler, NULL, NULL, 0, NULL);
    bool well = true;
    for (int length = 1; well && length > 0;) {
        length = member ? (int)archive_read_data(member, block, sizeof block)
                        : (int)fread(block, 1, sizeof block, file);
        well = length >= 0 && xmlParseChunk(parser, block, length, !length) == 0;
    }
    xmlFreeParserCtxt(parser);
    return well;
}

static bool parse_workbook(FILE *file)
{
    struct archive *zip = archive_read_new();
    archive_read_support_format_zip_seekable(zip);
    bool well = archive_read_open_fd(zip, fileno(file), sizeof block) == ARCHIVE_OK;
    for (struct archive_entry *entry; well && archive_read_next_header(zip, &entry) == ARCHIVE_OK;)
        well = parse_xml(NULL, zip);
    archive_read_free(zip);
    return well;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[2], "re") : NULL;
    bool well = file && (strcmp(argv[1], "csv") == 0    ? parse_csv(file)
                         : strcmp(argv[1], "xml") == 0  ? parse_xml(file, NULL)
                         : strcmp(argv[1], "xlsx") == 0 ? parse_workbook(file)
                                                        : parse_json(file));
    if (file)
        fclose(file);
    return !well || !values;
}

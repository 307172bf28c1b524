/* The XML format, through libxml2's SAX2 push parser. */
#include "common/read/tree/tree.h"
#include "common/read/xml/entities.h"
#include "common/read/xml/names.h"
#include "common/read/xml/sax.h"

#include <ctype.h>
#include <libxml/SAX2.h>
#include <sys/param.h>

/* libxml2 adds declared attributes with a default to each element, in time that grows with their square. */
enum { MOST_DECLARED_ATTRIBUTES = 1024 };

#define XSI_NAMESPACE "http://www.w3.org/2001/XMLSchema-instance"
#define STRAY_AMPERSAND "the XML is malformed (an & starts no entity); write it as &amp;"

struct xml {
    struct walk *walk;
    xmlParserCtxtPtr parser;
    struct entities entities;
    struct xml_names names;
    bool is_ending, is_in_tag;
    bool is_after_cr;          /* the last piece of CDATA ended in one */
    size_t awaited_attributes; /* of a tag whose end has not come yet */
    size_t declared_attributes;
    uint64_t skipped_lines;
};

static uint64_t current_line(void *context)
{
    const struct xml *xml = context;
    uint64_t line = xml->skipped_lines + (uint32_t)xmlSAX2GetLineNumber(xml->parser);
    if (!xml->is_in_tag)
        return line;
    /* The parser stands at the end of the tag, which may have begun some lines earlier. */
    const char *base = (const char *)xml->parser->input->base, *at = (const char *)xml->parser->input->cur;
    const char *start = memrchr(base, '<', (size_t)(at - base));
    return start ? line - count_line_ends(start, at) : line;
}

static bool says_nil(struct xml_name name, struct text value)
{
    if (!name.prefix || strcmp(name.local, "nil") != 0)
        return false;
    bool is_xsi = name.uri ? strcmp(name.uri, XSI_NAMESPACE) == 0 : strcmp(name.prefix, "xsi") == 0;
    value = text_trim(value);
    return is_xsi && (is_word(value, "1") || is_word(value, "true"));
}

static bool add_attribute(struct xml *xml, const struct sax_attribute *attribute)
{
    struct text value = text_between(attribute->value, attribute->end);
    if (!xml_name_attribute(&xml->names, xml->walk, attribute->name))
        return false;
    if (xml->walk->top->item && says_nil(attribute->name, value))
        xml->walk->top->item->is_nil = true;
    entities_check(&xml->entities, xml->walk, xml->walk->named, value);
    return walk_value(xml->walk, ITEM_ATTRIBUTE, value);
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                     int namespace_count, const xmlChar **namespaces, int attribute_count, int default_count,
                     const xmlChar **attributes)
{
    (void)namespace_count, (void)namespaces, (void)default_count;
    struct xml *xml = context;
    struct xml_name given = { (const char *)name, (const char *)prefix, (const char *)uri };
    xml->is_in_tag = true;
    xml->is_after_cr = false;
    xml->awaited_attributes = 0;
    bool goes_on = xml->walk->state == FEED_MORE && xml_name_element(&xml->names, xml->walk, given) &&
                   walk_open(xml->walk, ITEM_ELEMENT);
    for (int i = 0; goes_on && i < attribute_count; i++)
        goes_on = add_attribute(xml, (const struct sax_attribute *)attributes + i);
    xml->is_in_tag = false;
}

static void on_end(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    (void)name, (void)prefix, (void)uri;
    struct xml *xml = context;
    if (xml->walk->state == FEED_MORE)
        walk_close(xml->walk);
}

static void on_text(void *context, const xmlChar *bytes, int length)
{
    struct xml *xml = context;
    struct text text = { (const char *)bytes, (size_t)length };
    xml->is_after_cr = false;
    if (xml->walk->state == FEED_MORE && walk_text(xml->walk, text))
        entities_check(&xml->entities, xml->walk, xml->walk->top->path, text);
}

/* XML reads CRLF and CR as LF, but libxml2's push parser leaves them as they are in CDATA. */
static void on_cdata(void *context, const xmlChar *bytes, int length)
{
    struct xml *xml = context;
    for (const xmlChar *at = bytes, *end = bytes + length; at < end;) {
        at += xml->is_after_cr && *at == '\n';
        const xmlChar *cr = memchr(at, '\r', (size_t)(end - at));
        on_text(xml, at, (int)((cr ?: end) - at));
        if (!cr)
            return;
        on_text(xml, (const xmlChar *)"\n", 1);
        xml->is_after_cr = true;
        at = cr + 1;
    }
}

static void on_doctype(void *context, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id)
{
    (void)name, (void)public_id, (void)system_id;
    entities_start(&((struct xml *)context)->entities);
}

static void on_declaration(void *context, const xmlChar *name, int type, const xmlChar *public_id,
                           const xmlChar *system_id, xmlChar *text)
{
    (void)public_id, (void)system_id;
    struct xml *xml = context;
    if (type == XML_INTERNAL_GENERAL_ENTITY)
        entities_declare(&xml->entities, xml->walk, name, text);
}

static void on_attribute_declaration(void *context, const xmlChar *element, const xmlChar *name, int type,
                                     int presence, const xmlChar *fallback, xmlEnumerationPtr choices)
{
    (void)element, (void)name, (void)type, (void)presence, (void)fallback;
    struct xml *xml = context;
    xmlFreeEnumeration(choices);
    if (++xml->declared_attributes <= MOST_DECLARED_ATTRIBUTES)
        return;
    walk_fail(xml->walk, "the DOCTYPE declares more than %d attributes; export the feed without it",
              MOST_DECLARED_ATTRIBUTES);
    xmlStopParser(xml->parser);
}

static xmlEntityPtr on_entity(void *context, const xmlChar *name)
{
    struct xml *xml = context;
    return entities_find(&xml->entities, xml->walk, name);
}

static bool is_about_encoding(sax_error error)
{
    return error->domain == XML_FROM_I18N || error->code == XML_ERR_UNSUPPORTED_ENCODING ||
           error->code == XML_ERR_INVALID_ENCODING || strstr(error->message, "UTF-8");
}

/* Lesser errors, such as a prefix that nobody declared, lose nothing. */
static void on_error(void *context, sax_error error)
{
    struct xml *xml = context;
    if (error->level != XML_ERR_FATAL || !error->message)
        return;
    char cause[200];
    text_show_in((struct text){ error->message, strcspn(error->message, "\n") }, cause, sizeof cause);
    if (xml->is_ending && (xml->walk->top > xml->walk->frames || !xml->walk->progress))
        walk_fail(xml->walk, "the XML is cut short; fetch or export it again");
    else if (strstr(cause, "EntityRef:"))
        walk_fail(xml->walk, STRAY_AMPERSAND);
    else
        walk_fail(xml->walk, "the XML is malformed (%s); %s", cause,
                  is_about_encoding(error) ? "set `encoding` to the feed's, such as \"windows-1252\""
                                           : "have its export mended");
}

static void open_parser(struct xml *xml, bool is_decoded)
{
    xmlSAXHandler handler = { .startElementNs = on_start,
                              .endElementNs = on_end,
                              .characters = on_text,
                              .ignorableWhitespace = on_text,
                              .cdataBlock = on_cdata,
                              .internalSubset = on_doctype,
                              .entityDecl = on_declaration,
                              .attributeDecl = on_attribute_declaration,
                              .getEntity = on_entity,
                              .serror = on_error };
    /* Replacing entities is safe, as the parser knows of none but those that on_entity gives it. */
    xml->parser = sax_new(handler, xml, XML_PARSE_NOENT | (is_decoded ? XML_PARSE_IGNORE_ENC : 0));
    xml->walk->line = current_line;
    xml->walk->parser = xml;
}

static void xml_free(struct xml *xml)
{
    sax_free(xml->parser);
    entities_free(&xml->entities);
    xml_names_free(&xml->names);
}

/* Templates often leave a blank line before the declaration, which libxml2 would refuse. */
static void skip_blanks(struct xml *xml, struct decoder *decoder)
{
    while (decoder->unread.length && isspace((uint8_t)decoder->unread.data[0]))
        xml->skipped_lines += decoder_take(decoder, 1).data[0] == '\n';
}

/* Newer releases of libxml2 deprecate the member, but keep it up to date and have no call for it. */
static xmlParserInputState parser_state(const struct xml *xml)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    return xml->parser->instate;
#pragma GCC diagnostic pop
}

/*
 * libxml2 compares each attribute of a tag with all others, so their number is limited before it sees them.
 */
static bool check_open_tag(struct xml *xml, struct text piece)
{
    if (parser_state(xml) != XML_PARSER_START_TAG || memchr(piece.data, '<', piece.length))
        return true;
    for (size_t at = 0; at < piece.length; at++)
        xml->awaited_attributes += piece.data[at] == '=';
    return xml->awaited_attributes <= PATHS_MOST ||
           walk_fail(xml->walk, "a tag has more than %d attributes; have its export mended", PATHS_MOST);
}

/* After a stray ampersand, libxml2 would buffer the rest of the feed while it waits for a semicolon. */
static bool check_open_reference(struct xml *xml)
{
    const char *at = (const char *)xml->parser->input->cur;
    return parser_state(xml) != XML_PARSER_CONTENT || *at != '&' || !strchr(at, '<') ||
           walk_fail(xml->walk, STRAY_AMPERSAND);
}

static bool push(struct xml *xml, struct text piece)
{
    if (!check_open_tag(xml, piece))
        return false;
    if (xmlParseChunk(xml->parser, piece.data, (int)piece.length, xml->is_ending) != XML_ERR_OK)
        return walk_fail(xml->walk, "the XML cannot be read on from here; check it, and its `encoding`");
    return xml->is_ending || (walk_advance(xml->walk, piece.length) && check_open_reference(xml));
}

static void parse_document(struct decoder *decoder, struct walk *walk)
{
    CLEANUP(xml_free) struct xml xml = { .walk = walk };
    open_parser(&xml, decoder->is_settled);
    skip_blanks(&xml, decoder);
    while (decoder->unread.length || !decoder->ended)
        if (!(decoder->unread.length
                  ? push(&xml, decoder_take(decoder, MIN(decoder->unread.length, SAX_PIECE_BYTES)))
                  : tree_fill(decoder, walk)))
            return;
    xml.is_ending = true;
    push(&xml, text_of(""));
}

static bool read_xml(struct decoder *decoder, const struct feed_settings *settings,
                     const struct feed_sink *sink, struct error *err)
{
    static const struct syntax syntax = { "xml", .parse = parse_document };
    return tree_read(&syntax, decoder, settings, sink, err);
}

const struct reader xml_reader = { .read = read_xml };

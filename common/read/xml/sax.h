/* libxml2's SAX2 push parser, set up as every reader of XML needs it. */
#pragma once

#include "common/base/base.h"

#include <libxml/parser.h>

/* libxml2 moves what it has not parsed to the front of its buffer, so larger pieces are slower. */
enum { SAX_PIECE_BYTES = 16 << 10 };

#if LIBXML_VERSION >= 21200
typedef const xmlError *sax_error;
#else
typedef xmlError *sax_error;
#endif

/* As SAX2 gives it. `prefix` and `uri` may be NULL. */
struct xml_name {
    const char *local, *prefix, *uri;
};

/* SAX2 gives five pointers for each attribute, in this order. */
struct sax_attribute {
    struct xml_name name;
    const char *value, *end;
};

/* The handler's `serror` gets every error. A thread may have one parser at a time. */
xmlParserCtxt *sax_new(xmlSAXHandler handler, void *context, int options);
void sax_free(xmlParserCtxt *parser);
DEFINE_CLEANUP(xmlParserCtxt *, sax_free)

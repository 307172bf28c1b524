#include "common/read/xml/sax.h"

#include <pthread.h>

xmlParserCtxt *sax_new(xmlSAXHandler handler, void *context, int options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, xmlInitParser);
    handler.initialized = XML_SAX2_MAGIC;
    xmlParserCtxt *parser = xmlCreatePushParserCtxt(&handler, context, NULL, 0, NULL);
    if (!parser)
        abort();
    xmlCtxtUseOptions(parser, options | XML_PARSE_NONET);
    /* Errors of conversion do not go through the parser. The handler is this thread's alone. */
    xmlSetStructuredErrorFunc(context, handler.serror);
    return parser;
}

void sax_free(xmlParserCtxt *parser)
{
    xmlSetStructuredErrorFunc(NULL, NULL);
    xmlFreeDoc(parser->myDoc);
    xmlFreeParserCtxt(parser);
}

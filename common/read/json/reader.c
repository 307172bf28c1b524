/* The JSON format: one document with the records somewhere in it, or one object after another. */
#include "common/read/json/parser.h"
#include "common/read/tree/tree.h"

static void parse_document(struct decoder *decoder, struct walk *walk)
{
    CLEANUP(json_parser_free) struct json_parser parser;
    json_parser_open(&parser, walk, false);
    for (;;) {
        size_t length = decoder->unread.length;
        if (!json_parser_feed(&parser, &decoder->unread, decoder->ended)) {
            walk_fail(walk, "the JSON is malformed (%s); have its export mended", parser.error);
            return;
        }
        if (decoder->ended)
            break;
        if (!walk_advance(walk, length - decoder->unread.length) || !tree_fill(decoder, walk))
            return;
    }
    if (!json_parser_finish(&parser))
        walk_fail(walk, "the JSON is cut short; fetch or export it again");
}

static bool read_json(struct decoder *decoder, const struct feed_settings *settings,
                      const struct feed_sink *sink, struct error *err)
{
    static const struct syntax syntax = { "json", .parse = parse_document };
    return tree_read(&syntax, decoder, settings, sink, err);
}

const struct reader json_reader = { .read = read_json };

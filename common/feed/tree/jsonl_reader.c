/* The JSON Lines format: a list of records, one a line, in which a bad line costs only itself. */
#include "common/feed/tree/json_parser.h"
#include "common/feed/tree/tree.h"

enum { SHOWN_BYTES = 320 };

/* Takes the next line, with its end if it has one. False at the end of the text, or if the walk has failed.
 */
static bool take_line(struct decoder *decoder, struct walk *walk, struct text *line)
{
    for (size_t searched = 0;;) {
        struct text unread = decoder->unread;
        const char *end = memchr(unread.data + searched, '\n', unread.length - searched);
        searched = end ? (size_t)(end + 1 - unread.data) : unread.length;
        if (searched > FEED_MAX_RECORD_BYTES)
            return walk_fail_on_size(walk);
        if (end || decoder->ended) {
            *line = tree_take(decoder, searched);
            return searched > 0;
        }
        if (!tree_fill(decoder, walk))
            return false;
    }
}

/* Why the line is not one JSON value, or NULL. */
static const char *parse_line(struct json_parser *parser, struct text line, bool has_end)
{
    struct walk *walk = parser->walk;
    const struct path *records = walk->frames[0].path;
    uint64_t before = records->count;
    struct text end = text_of("\n");
    if (!json_parser_feed(parser, &line, true) || (!has_end && !json_parser_feed(parser, &end, true)))
        return parser->error;
    if (walk->top > walk->frames + 1)
        return "it ends too early";
    /* The members of a list count as well, but such a line is rejected in any case. */
    return records->count > before + 1 && walk->tape.count && walk->tape.items[0].kind != ITEM_LIST
               ? "it holds several values"
               : NULL;
}

/* What came before the fault stays in the record, as its key tells which row of the table is meant. */
static bool reject_line(struct json_parser *parser, struct text line, const char *cause)
{
    struct walk *walk = parser->walk;
    if (!walk->record && walk->top == walk->frames + 1)
        walk_value(walk, ITEM_NULL, text_of(""));
    char shown[SHOWN_BYTES];
    text_show_in(text_trim(line), shown, sizeof shown);
    *walk->tape.problem = '\0';
    tape_reject(&walk->tape, "the line is not valid JSON (%s): %s", cause, shown);
    uint64_t number = parser->line;
    json_parser_free(parser);
    json_parser_open(parser, walk, true);
    parser->line = number;
    return walk->state == FEED_MORE;
}

static bool read_line(struct json_parser *parser, struct text line)
{
    struct walk *walk = parser->walk;
    bool has_end = line.data[line.length - 1] == '\n';
    const char *cause = parse_line(parser, line, has_end);
    if (walk->state != FEED_MORE)
        return false;
    if (cause && !has_end && walk->top > walk->frames + 1)
        return walk_fail(walk, "the last line is cut short; fetch or export the feed again");
    if (cause && !reject_line(parser, line, cause))
        return false;
    walk->progress++;
    return walk_deliver(walk) && walk_advance(walk, line.length);
}

static void parse_lines(struct decoder *decoder, const struct feed_settings *settings, struct walk *walk)
{
    (void)settings;
    CLEANUP(json_parser_free) struct json_parser parser;
    json_parser_open(&parser, walk, true);
    walk_open(walk, ITEM_LIST);
    for (struct text line; take_line(decoder, walk, &line) && read_line(&parser, line);)
        parser.line++;
    if (!walk->frames[0].path->count)
        walk_fail(walk, "the feed is empty; check its export or download");
}

static bool read_lines(struct decoder *decoder, const struct feed_settings *settings,
                       const struct feed_sink *sink, struct error *err)
{
    static const struct syntax syntax = { "jsonl", "/", parse_lines };
    if (settings->records && strcmp(settings->records, syntax.records) != 0)
        return fail(err, ERROR_FAILED,
                    "each line of JSON Lines is a record; remove `records`, or set `format` to \"json\"");
    return tree_read(&syntax, decoder, settings, sink, err);
}

const struct reader jsonl_reader = { .read = read_lines };

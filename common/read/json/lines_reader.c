/* The JSON Lines format: one record on each line. A malformed line is rejected, and the reading goes on. */
#include "common/read/json/parser.h"
#include "common/read/tree/tree.h"

enum { SHOWN_BYTES = 320 };

/* A lone CR ends lines only in a feed that starts that way; elsewhere it is a blank within a line. */
static char find_line_end(struct text start)
{
    start = text_trim(start);
    return memmem(start.data, start.length, "}\r{", 3) && !memchr(start.data, '\n', start.length) ? '\r'
                                                                                                  : '\n';
}

/* Takes the next line, with its end if it has one. False at the end of the text, or on a failure. */
static bool take_line(struct decoder *decoder, struct walk *walk, char line_end, struct text *line)
{
    for (size_t searched = 0;;) {
        struct text unread = decoder->unread;
        const char *end = memchr(unread.data + searched, line_end, unread.length - searched);
        searched = end ? (size_t)(end + 1 - unread.data) : unread.length;
        if (searched > FEED_MAX_RECORD_BYTES) {
            walk_fail_on_size(walk);
            return false;
        }
        if (end || decoder->ended) {
            *line = decoder_take(decoder, searched);
            return searched > 0;
        }
        if (!tree_fill(decoder, walk))
            return false;
    }
}

/* Why the line is not one JSON value, or NULL. */
static const char *parse_line(struct json_parser *parser, struct text line)
{
    struct walk *walk = parser->walk;
    const struct path *records = walk->frames[1].path;
    uint64_t before = records->count - walk->inner_total;
    bool has_end = line.data[line.length - 1] == '\n' || line.data[line.length - 1] == '\r';
    if (!json_parser_feed(parser, &line, true))
        return parser->error;
    if (walk->top > walk->frames + 1) {
        if (!has_end)
            walk_fail(walk, "the last line is cut short; fetch or export the feed again");
        return "it ends too early";
    }
    if (!has_end && !json_parser_feed(parser, &(struct text){ "\n", 1 }, true))
        return parser->error;
    /* The members of a list count as well, but such a line is rejected in any case. */
    return records->count - walk->inner_total > before + 1 && walk->tape.count &&
                   walk->tape.items[0].kind != ITEM_LIST
               ? "it holds several values"
               : NULL;
}

/*
 * Rejects the line and restarts the parser. Values before the fault stay in the record, because its key
 * tells `missing` which row to keep.
 */
static bool reject_line(struct json_parser *parser, struct text line, const char *cause)
{
    struct walk *walk = parser->walk;
    if (!walk->record && walk->top == walk->frames + 1)
        walk_value(walk, ITEM_NULL, text_of(""));
    char shown[SHOWN_BYTES];
    text_show_in(text_trim(line), shown, sizeof shown);
    *walk->tape.problem = '\0';
    problem_note(walk->tape.problem, "the line is not valid JSON (%s): %s", cause, shown);
    uint64_t number = parser->line;
    json_parser_free(parser);
    json_parser_open(parser, walk, true);
    parser->line = number;
    return walk->state == FEED_MORE;
}

static bool read_line(struct json_parser *parser, struct text line)
{
    struct walk *walk = parser->walk;
    const char *cause = parse_line(parser, line);
    if (walk->state != FEED_MORE)
        return false;
    if (cause && !reject_line(parser, line, cause))
        return false;
    walk->progress++;
    return walk_deliver(walk) && walk_advance(walk, line.length);
}

static void parse_lines(struct decoder *decoder, struct walk *walk)
{
    CLEANUP(json_parser_free) struct json_parser parser;
    json_parser_open(&parser, walk, true);
    walk_open(walk, ITEM_LIST);
    char line_end = find_line_end(decoder->unread);
    for (struct text line; take_line(decoder, walk, line_end, &line) && read_line(&parser, line);)
        parser.line++;
    if (!walk->frames[1].path->count)
        walk_fail(walk, FEED_IS_EMPTY);
}

/* Cuts text that starts with an object after its first line, and trims both parts. False for other text. */
static bool cut_first_line(struct text text, struct text *first, struct text *rest)
{
    text = text_trim(text);
    const char *end = memchr(text.data, '\n', text.length);
    if (!end || text.data[0] != '{')
        return false;
    *first = text_trim(text_between(text.data, end));
    *rest = text_trim(text_between(end, text.data + text.length));
    return true;
}

/* In one JSON document, no object follows another without a comma. */
bool jsonl_recognize(struct text start)
{
    struct text first, rest;
    return cut_first_line(start, &first, &rest) && first.data[first.length - 1] == '}' && rest.data[0] == '{';
}

/* Whether the first object goes on in the second line. After a line that is merely bad, a new one starts. */
static bool is_spread_over_lines(struct text start)
{
    struct text first, rest;
    if (!cut_first_line(start, &first, &rest))
        return false;
    char last = first.data[first.length - 1];
    return last != '}' &&
           (rest.data[0] == '"' || rest.data[0] == ',' || (last == '[' && rest.data[-1] != '\n'));
}

static bool read_lines(struct decoder *decoder, const struct feed_settings *settings,
                       const struct feed_sink *sink, struct error *err)
{
    static const struct syntax syntax = { "jsonl", "/", parse_lines };
    if (!settings->is_message && is_spread_over_lines(decoder->unread))
        return json_reader.read(decoder, settings, sink, err);
    if (settings->records && strcmp(settings->records, syntax.records) != 0 &&
        strncmp(settings->records, "/|/", 3) != 0)
        return fail(err, ERROR_FAILED,
                    "each line of JSON Lines is a record; remove `records`, or set `format` to \"json\"");
    return tree_read(&syntax, decoder, settings, sink, err);
}

const struct reader jsonl_reader = { .read = read_lines };

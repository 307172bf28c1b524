#include "common/read/json/parser.h"

#include "common/read/tree/tree.h"

#include <stdio.h>

enum { ESCAPE_BYTES = 6, PAIR_BYTES = 2 * ESCAPE_BYTES };

#define HAS_NUL "a NUL character (\\u0000), which PostgreSQL cannot store; remove it"
#define HAS_HALF_PAIR \
    "half of a surrogate pair (\\ud800 to \\udfff), which is no character; mend or remove it"

#define HAS_NAN "NaN, which is no JSON value; export null in its place"
#define HAS_INFINITY "Infinity, which is no JSON value; export null or a number in its place"

static struct walk *walk_of(void *parser)
{
    return ((struct json_parser *)parser)->walk;
}

static void report_fault(struct json_parser *parser)
{
    if (parser->fault)
        walk_reject(parser->walk, walk_place(parser->walk), parser->fault);
    parser->fault = NULL;
}

static void end_string(struct json_parser *parser)
{
    parser->string_end = yajl_get_bytes_consumed(parser->yajl);
    report_fault(parser);
}

static int on_null(void *parser)
{
    report_fault(parser);
    return walk_value(walk_of(parser), ITEM_NULL, text_of(""));
}

static int on_boolean(void *parser, int value)
{
    return walk_value(walk_of(parser), ITEM_BOOLEAN, value ? text_of("true") : text_of("false"));
}

static int on_number(void *parser, const char *digits, size_t length)
{
    return walk_value(walk_of(parser), ITEM_NUMBER, (struct text){ digits, length });
}

static int on_string(void *parser, const uint8_t *bytes, size_t length)
{
    end_string(parser);
    return walk_value(walk_of(parser), ITEM_STRING, (struct text){ (const char *)bytes, length });
}

static int on_key(void *parser, const uint8_t *bytes, size_t length)
{
    bool goes_on = walk_name(walk_of(parser), (struct text){ (const char *)bytes, length });
    end_string(parser);
    return goes_on;
}

static int on_object(void *parser)
{
    return walk_open(walk_of(parser), ITEM_OBJECT);
}

static int on_list(void *parser)
{
    return walk_open(walk_of(parser), ITEM_LIST);
}

static int on_end(void *parser)
{
    return walk_close(walk_of(parser));
}

static void count_lines_to(struct json_parser *parser, size_t offset)
{
    if (!parser->piece.data || parser->walk->defers_delivery)
        return;
    const char *end = parser->piece.data + (offset < parser->piece.length ? offset : parser->piece.length);
    parser->line += count_line_ends(parser->counted, end);
    parser->counted = end;
}

static uint64_t current_line(void *context)
{
    struct json_parser *parser = context;
    count_lines_to(parser, yajl_get_bytes_consumed(parser->yajl));
    return parser->line;
}

void json_parser_open(struct json_parser *parser, struct walk *walk, bool by_lines)
{
    static const yajl_callbacks callbacks = { on_null,   on_boolean, NULL,   NULL,    on_number, on_string,
                                              on_object, on_key,     on_end, on_list, on_end };
    *parser = (struct json_parser){ walk, yajl_alloc(&callbacks, NULL, parser), .line = 1 };
    /* Bytes that are not UTF-8 are left to the check of the values, where they cost only their row. */
    yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
    yajl_config(parser->yajl, yajl_allow_multiple_values, 1);
    walk->line = current_line;
    walk->parser = parser;
    walk->defers_delivery = by_lines;
}

void json_parser_free(struct json_parser *parser)
{
    yajl_free(parser->yajl);
}

static bool note_error(struct json_parser *parser)
{
    uint8_t *message = yajl_get_error(parser->yajl, 0, NULL, 0);
    const char *colon = strchr((char *)message, ':'), *cause = colon ? colon + 2 : (char *)message;
    size_t length = strcspn(cause, "\n");
    snprintf(parser->error, sizeof parser->error, "%.*s",
             (int)(length - (length && cause[length - 1] == '.')), cause);
    yajl_free_error(parser->yajl, message);
    return false;
}

static bool parse_piece(struct json_parser *parser, const char *start, const char *end)
{
    parser->piece = text_between(start, end);
    parser->counted = start;
    parser->string_end = 0;
    bool parsed = yajl_parse(parser->yajl, (const uint8_t *)start, parser->piece.length) == yajl_status_ok;
    count_lines_to(parser, parsed ? parser->piece.length : yajl_get_bytes_consumed(parser->yajl));
    parser->is_in_string = (parser->is_in_string && !parser->string_end) ||
                           memchr(start + parser->string_end, '"', parser->piece.length - parser->string_end);
    parser->piece.data = NULL;
    return parsed || note_error(parser);
}

/* Where `word` next occurs, or `end`. Its capital is rare enough for memchr to beat memmem. */
static const char *find_word(const char *at, const char *end, const char *word)
{
    for (; (at = memchr(at, word[0], (size_t)(end - at))); at++)
        if (starts_with(text_between(at, end), text_of(word)))
            return at;
    return end;
}

static const char *skip_string(const char *at, const char *end)
{
    while (at < end && *at != '"')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at;
}

/*
 * Python writes NaN and Infinity, which would stop yajl for good. So the text is parsed up to each such
 * word. Unless that is within a string, yajl then gets null in its place, and the record is rejected.
 */
static bool parse(struct json_parser *parser, const char *start, const char *end)
{
    const char *nan = find_word(start, end, "NaN"), *infinity = find_word(start, end, "Infinity");
    while (nan != end || infinity != end) {
        bool is_nan = nan < infinity;
        const char *word = is_nan ? nan : infinity, *after = word + strlen(is_nan ? "NaN" : "Infinity");
        word -= word > start && word[-1] == '-';
        if (!parse_piece(parser, start, word))
            return false;
        if (parser->is_in_string) {
            start = word;
            after = skip_string(after, end);
        } else {
            static const char null[] = "null";
            parser->fault = is_nan ? HAS_NAN : HAS_INFINITY;
            if (!parse_piece(parser, null, null + strlen(null)))
                return false;
            start = after;
        }
        nan = nan < after ? find_word(after, end, "NaN") : nan;
        infinity = infinity < after ? find_word(after, end, "Infinity") : infinity;
    }
    return parse_piece(parser, start, end);
}

/* Where a NaN or an Infinity may start that goes on after `end`. */
static const char *find_cut_word(const char *start, const char *end)
{
    const char *at = end;
    while (at > start && (size_t)(end - at) < strlen("-Infinity") && at[-1] && strchr("-NaInfity", at[-1]))
        at--;
    return at;
}

/* The code unit that a \uXXXX escape stands for, or -1. */
static long code_unit_at(const char *at, const char *end)
{
    if (end - at < ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u')
        return -1;
    char digits[5] = { at[2], at[3], at[4], at[5] };
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* Steps over one escape, and tells what is wrong with it. */
static const char *judge_escape(const char **at, const char *end)
{
    long unit = code_unit_at(*at, end);
    *at += unit >= 0 ? ESCAPE_BYTES : *at + 1 < end ? 2 : 1;
    if (unit < 0xd800 || unit > 0xdfff)
        return unit ? NULL : HAS_NUL;
    long next = code_unit_at(*at, end);
    if (unit >= 0xdc00 || next < 0xdc00 || next > 0xdfff)
        return HAS_HALF_PAIR;
    *at += ESCAPE_BYTES;
    return NULL;
}

/*
 * yajl would turn half a pair into "?" or join it with what follows, so a bad escape has its backslash
 * escaped.
 */
static bool parse_spelt_out(struct json_parser *parser, const char *escape)
{
    char spelt[1 + ESCAPE_BYTES] = "\\";
    memcpy(spelt + 1, escape, ESCAPE_BYTES);
    return parse(parser, spelt, spelt + sizeof spelt);
}

bool json_parser_feed(struct json_parser *parser, struct text *text, bool is_whole)
{
    const char *start = text->data, *end = start + text->length, *at = start, *escape;
    while ((escape = memchr(at, '\\', (size_t)(end - at))) && (is_whole || end - escape >= PAIR_BYTES)) {
        at = escape;
        const char *fault = judge_escape(&at, end);
        if (!fault)
            continue;
        if (!parse(parser, start, escape) || !parse_spelt_out(parser, escape))
            return false;
        parser->fault = fault;
        start = at;
    }
    const char *stop = escape ? escape : is_whole ? end : find_cut_word(at, end);
    *text = text_between(stop, end);
    return parse(parser, start, stop);
}

bool json_parser_finish(struct json_parser *parser)
{
    /* After a whole value, yajl would overlook the start of a string. */
    return !parser->is_in_string && yajl_complete_parse(parser->yajl) == yajl_status_ok;
}

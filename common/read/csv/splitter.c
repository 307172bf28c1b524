/*
 * libcsv gets one physical line at a time. That gives line numbers without a callback for each byte, and
 * a place to stop when a quote is wrong.
 */
#include "common/read/csv/splitter.h"

#include "common/read/csv/simple.h"
#include "common/read/scan.h"

#include <csv.h>
#include <inttypes.h>
#include <sys/param.h>

/* Bounds the search for LF, which a file with bare CRs would otherwise repeat over the whole block. */
enum { SEARCH_STEP_BYTES = 1024, CELL_GROWTH_BYTES = 64 << 10 };

#define QUOTING_RULE \
    "put the whole value in quotes and double each quote inside it, or set `escape` or `quote`"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct splitter {
    struct csv_parser parser;
    struct dialect dialect;
    struct buffer masked; /* the current line, if there is an escape */
    bool end_was_escaped;
    struct tabular_row row;
    struct buffer content; /* the row's cells, end to end */
    bool row_ended;
    size_t row_bytes;       /* as written */
    size_t searched;        /* so much of the text is known to hold no line end */
    uint64_t line;          /* the last one taken */
    uint64_t cell_line;     /* where the current cell began */
    uint64_t doubtful_line; /* the last misquoted row, whose cell may really go on below it; or 0 */
};

static void *grow_cell(void *cell, size_t size)
{
    return reallocate(cell, size, 1);
}

struct splitter *splitter_new(struct dialect dialect, uint64_t lines_above)
{
    struct splitter *splitter = allocate(1, sizeof *splitter);
    splitter->row.cells = reallocate(NULL, FEED_MAX_FIELDS, sizeof *splitter->row.cells);
    splitter->dialect = dialect;
    splitter->line = lines_above;
    csv_init(&splitter->parser, CSV_STRICT);
    csv_set_delim(&splitter->parser, (unsigned char)dialect.delimiter);
    /* libcsv must have some quote character, and without quotes it is never given a CR. */
    csv_set_quote(&splitter->parser, dialect.quote ? (unsigned char)dialect.quote : CSV_CR);
    csv_set_blk_size(&splitter->parser, CELL_GROWTH_BYTES);
    csv_set_realloc_func(&splitter->parser, grow_cell);
    return splitter;
}

void splitter_free(struct splitter *splitter)
{
    csv_free(&splitter->parser);
    buffer_free(&splitter->content);
    buffer_free(&splitter->masked);
    free(splitter->row.cells);
    free(splitter);
}

/* Stores only the length, since `content` may still move. finish_row sets the pointers. */
static void on_cell(void *data, size_t length, void *context)
{
    struct splitter *splitter = context;
    size_t start = splitter->content.length;
    if (splitter->dialect.escape)
        dialect_unmask(splitter->dialect, (struct text){ data, length }, &splitter->content);
    else
        buffer_add(&splitter->content, data, length);
    if (splitter->row.count < FEED_MAX_FIELDS)
        splitter->row.cells[splitter->row.count].length = splitter->content.length - start;
    splitter->row.count++;
    splitter->cell_line = splitter->line;
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    struct splitter *splitter = context;
    splitter->row_ended = true;
}

/* Returns what is left: nothing, or the text from a quote that strict CSV does not allow there. */
static struct text parse(struct splitter *splitter, struct text text)
{
    size_t used = csv_parse(&splitter->parser, text.data, text.length, on_cell, on_row_end, splitter);
    return skip_bytes(text, used);
}

static void parse_leniently(struct splitter *splitter, struct text text)
{
    csv_set_opts(&splitter->parser, 0);
    parse(splitter, text);
    csv_set_opts(&splitter->parser, CSV_STRICT);
}

static bool is_in_quotes(const struct splitter *splitter)
{
    return splitter->parser.quoted;
}

static void clear_row(struct splitter *splitter)
{
    splitter->row.count = splitter->content.length = 0;
    splitter->row_ended = false;
}

static struct text without_line_end(struct text line)
{
    while (line.length && is_line_end(line.data[line.length - 1]))
        line.length--;
    return line;
}

/* The last line of a feed may lack its line end. */
static void end_line(struct splitter *splitter, struct text line)
{
    if (!splitter->end_was_escaped && without_line_end(line).length == line.length)
        parse(splitter, text_of("\n"));
}

/* For a line such as  A,"Best" TV,3  in which libcsv sees a quote that is still open. */
static void split_ignoring_quotes(struct splitter *splitter, struct text line)
{
    csv_fini(&splitter->parser, NULL, NULL, NULL);
    clear_row(splitter);
    csv_set_quote(&splitter->parser, CSV_CR);
    parse(splitter, without_line_end(line));
    csv_fini(&splitter->parser, on_cell, on_row_end, splitter);
    csv_set_quote(&splitter->parser, (unsigned char)splitter->dialect.quote);
}

static bool fail_unclear_end(const struct splitter *splitter, uint64_t opened, struct error *err)
{
    return fail(err, ERROR_FAILED,
                "a quote opened on line %" PRIu64 " is not closed properly, so the rows up to line %" PRIu64
                " cannot be told apart; " QUOTING_RULE,
                opened, splitter->line);
}

/*
 * Handles a quoted cell that goes on after its closing quote. Within one line, only that row is rejected.
 * Over several lines, nobody can tell where rows end, so the feed fails.
 */
static bool take_misquoted(struct splitter *splitter, struct text line, struct text rest, struct error *err)
{
    if (splitter->row.line != splitter->line || splitter->end_was_escaped)
        return fail_unclear_end(splitter, splitter->cell_line, err);
    splitter->row.problem = "a quoted value goes on after its closing quote; " QUOTING_RULE;
    splitter->doubtful_line = splitter->line;
    parse_leniently(splitter, rest);
    end_line(splitter, line);
    if (!splitter->row_ended)
        split_ignoring_quotes(splitter, line);
    return true;
}

/*
 * A quote in an unquoted cell is text, as in 24" tv. But at a cell's end and after a misquoted row, it may
 * be the real end of that row's cell, so the feed fails.
 */
static bool take_bare_quote(struct splitter *splitter, struct text *rest, struct error *err)
{
    bool ends_cell = rest->length == 1 || is_line_end(rest->data[1]) ||
                     rest->data[1] == (char)csv_get_delim(&splitter->parser);
    if (ends_cell && splitter->doubtful_line)
        return fail_unclear_end(splitter, splitter->doubtful_line, err);
    parse_leniently(splitter, (struct text){ rest->data, 1 });
    *rest = skip_bytes(*rest, 1);
    return true;
}

/* The line as libcsv should see it. */
static struct text prepare_line(struct splitter *splitter, struct text line)
{
    /* Where exports were joined, each may start with a byte-order mark. */
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (splitter->row.line == splitter->line && starts_with(line, text_of(BYTE_ORDER_MARK)))
        line = skip_bytes(line, mark);
    if (splitter->dialect.escape) {
        splitter->end_was_escaped = dialect_mask(splitter->dialect, line, &splitter->masked);
        line = buffer_text(&splitter->masked);
    }
    return splitter->dialect.quote ? line : without_line_end(line);
}

static void note_quoted_line_end(struct splitter *splitter, struct text line)
{
    const char spaced[] = { splitter->dialect.delimiter, ' ', splitter->dialect.quote };
    if (!splitter->row.has_quoted_line_end)
        splitter->row.is_spaced = memmem(line.data, line.length, spaced, sizeof spaced) != NULL;
    splitter->row.has_quoted_line_end = true;
}

static bool take_line(struct splitter *splitter, struct text line, struct error *err)
{
    line = prepare_line(splitter, line);
    for (struct text rest = parse(splitter, line); rest.length; rest = parse(splitter, rest)) {
        if (is_in_quotes(splitter))
            return take_misquoted(splitter, line, rest, err);
        if (!take_bare_quote(splitter, &rest, err))
            return false;
    }
    end_line(splitter, line);
    if (is_in_quotes(splitter))
        note_quoted_line_end(splitter, line);
    return true;
}

/* The offset of the first CR or LF, or else the text's length. */
static size_t find_line_end(struct text text, size_t from)
{
    for (; from < text.length; from += SEARCH_STEP_BYTES) {
        const char *start = text.data + from;
        size_t length = MIN(text.length - from, SEARCH_STEP_BYTES);
        const char *lf = memchr(start, '\n', length);
        const char *cr = memchr(start, '\r', lf ? (size_t)(lf - start) : length);
        if (cr || lf)
            return (size_t)((cr ? cr : lf) - text.data);
    }
    return text.length;
}

/* The length of the first line with its line end, or 0 if more text could make it longer. */
static size_t measure_line(struct splitter *splitter, struct text text, bool ended)
{
    size_t end = splitter->searched = find_line_end(text, splitter->searched);
    if (end + 1 < text.length)
        return end + (text.data[end] == '\r' && text.data[end + 1] == '\n' ? 2 : 1);
    return ended ? text.length : 0;
}

static void begin_row(struct splitter *splitter)
{
    clear_row(splitter);
    splitter->row.line = splitter->cell_line = splitter->line + 1;
    splitter->row.problem = NULL;
    splitter->row.has_quoted_line_end = false;
    splitter->row_bytes = 0;
}

static bool check_size(const struct splitter *splitter, size_t more_bytes, struct error *err)
{
    if (splitter->row_bytes + more_bytes <= FEED_MAX_RECORD_BYTES)
        return true;
    if (is_in_quotes(splitter))
        return fail(err, ERROR_FAILED,
                    "a quote opened on line %" PRIu64 " is not closed within %d MiB, the limit for a row; "
                    "close it, or shorten the value",
                    splitter->cell_line, FEED_MAX_RECORD_BYTES >> 20);
    return fail(err, ERROR_FAILED,
                "the row on line %" PRIu64 " is longer than the limit of %d MiB; shorten it, or check that "
                "the feed has line ends",
                splitter->row.line, FEED_MAX_RECORD_BYTES >> 20);
}

static bool check_count(const struct tabular_row *row, struct error *err)
{
    return row->count <= FEED_MAX_FIELDS ||
           fail(err, ERROR_FAILED,
                "the row on line %" PRIu64 " has more than the limit of %d fields; check `delimiter`, and "
                "that the feed has line ends",
                row->line, FEED_MAX_FIELDS);
}

static bool check_closed(const struct splitter *splitter, struct error *err)
{
    if (splitter->end_was_escaped && !is_in_quotes(splitter))
        return fail(err, ERROR_FAILED,
                    "the feed ends after an escaped line end, on line %" PRIu64
                    "; if it was cut short, fetch it again, or else check `escape`",
                    splitter->line);
    return !is_in_quotes(splitter) ||
           fail(err, ERROR_FAILED,
                "a quote opened on line %" PRIu64 " is never closed; if the feed was cut short, fetch it "
                "again, or else " QUOTING_RULE,
                splitter->cell_line);
}

/* Points the cells into `content`, which has stopped moving. */
static struct tabular_row *finish_row(struct splitter *splitter)
{
    struct tabular_row *row = &splitter->row;
    const char *at = splitter->content.data;
    for (size_t i = 0; i < row->count; at += row->cells[i++].length)
        row->cells[i].data = at;
    row->last_line = splitter->line;
    return row;
}

static bool is_simple(struct splitter *splitter, struct text line)
{
    return splitter->row.line == splitter->line && !splitter->dialect.escape &&
           line.data[0] != BYTE_ORDER_MARK[0] &&
           split_simple_line(splitter->dialect, without_line_end(line), &splitter->row);
}

enum split_result splitter_next(struct splitter *splitter, struct text *text, bool ended,
                                struct tabular_row **row, struct error *err)
{
    for (;;) {
        if (!is_in_quotes(splitter) && !splitter->end_was_escaped)
            begin_row(splitter);
        struct text line = { text->data, measure_line(splitter, *text, ended) };
        if (!check_size(splitter, splitter->searched, err))
            return SPLIT_FAILED;
        if (!line.length)
            return !ended ? SPLIT_NEEDS_TEXT : check_closed(splitter, err) ? SPLIT_END : SPLIT_FAILED;
        *text = skip_bytes(*text, line.length);
        splitter->searched = 0;
        splitter->row_bytes += line.length;
        splitter->line++;
        if (is_simple(splitter, line)) {
            splitter->row.last_line = splitter->line;
            *row = &splitter->row;
            return SPLIT_ROW;
        }
        if (!take_line(splitter, line, err) || !check_count(&splitter->row, err))
            return SPLIT_FAILED;
        if (splitter->row_ended && splitter->content.length) {
            *row = finish_row(splitter);
            return SPLIT_ROW;
        }
    }
}

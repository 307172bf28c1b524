#include "common/feed/csv_layout.h"

#include "common/feed/csv_splitter.h"

#include <ctype.h>
#include <sys/param.h>

/* The sample starts small and grows only while rows are so long that it holds fewer than ENOUGH_ROWS. */
enum { FIRST_SAMPLE_BYTES = 64 << 10, ENOUGH_ROWS = 8, MOST_ROWS = 100, LONGEST_NAME = 255 };

/* The first is for a feed with one column. */
static const char usual_delimiters[] = ",;\t|";

/* What is kept of a sampled row. */
struct shape {
    size_t count, used_count;
    size_t filled;   /* cells that are not empty */
    size_t expected; /* cells that the import looks for as names */
    bool is_comment;
};

/* The first rows as one delimiter splits them. */
struct sample {
    char delimiter;
    struct shape rows[MOST_ROWS];
    size_t row_count, header;
    bool is_stuck;   /* it ended before ENOUGH_ROWS, though the feed does not */
    bool wants_text; /* and more text might help */
};

bool is_usable_delimiter(char delimiter)
{
    return isascii(delimiter) && !isalnum(delimiter) && !strchr("\"\r\n", delimiter);
}

static bool is_expected(struct text cell, const struct feed_sink *sink)
{
    if (!sink->expects || cell.length > LONGEST_NAME || text_valid_length(cell) != cell.length)
        return false;
    char name[LONGEST_NAME + 1];
    *(char *)mempcpy(name, cell.data, cell.length) = '\0';
    return sink->expects(sink->context, name);
}

static struct shape shape_of(const struct row *row, const struct feed_sink *sink)
{
    struct shape shape = { .count = row->count, .used_count = row_used_count(row) };
    shape.is_comment = starts_with(row->cells[0], text_of("#"));
    for (size_t i = 0; i < row->count; i++) {
        if (row->cells[i].length) {
            shape.filled++;
            shape.expected += is_expected(row->cells[i], sink);
        }
    }
    return shape;
}

static size_t rows_with_count(const struct sample *sample, size_t from, size_t count)
{
    size_t rows = 0;
    for (size_t i = from; i < sample->row_count; i++)
        rows += sample->rows[i].count == count;
    return rows;
}

/* The most frequent number of cells, or the greatest of the most frequent. */
static size_t usual_count(const struct sample *sample, size_t from)
{
    size_t usual = 0, most = 0;
    for (size_t i = from; i < sample->row_count; i++) {
        size_t count = sample->rows[i].count, rows = rows_with_count(sample, from, count);
        if (rows > most || (rows == most && count > usual)) {
            usual = count;
            most = rows;
        }
    }
    return usual;
}

/* A spreadsheet pads a title to the table's width; with two columns, that may as well be a header. */
static bool looks_like_title(const struct shape *row, size_t usual)
{
    return row->count == usual ? row->filled == 1 && usual > 2 : row->filled == 1 || row->is_comment;
}

/* Whatever is above the header is dropped, so a data row must not win by a value that happens to be a name.
 */
static bool is_better_header(const struct shape *lower, const struct shape *upper, size_t usual)
{
    if (lower->expected < upper->expected)
        return false;
    if (upper->is_comment && !lower->is_comment && 2 * lower->expected > lower->filled)
        return true;
    if (upper->expected > 1 && !upper->is_comment)
        return false;
    if (looks_like_title(upper, usual) && lower->filled > 1 && lower->count == usual)
        return true;
    if (lower->expected == upper->expected)
        return false;
    if (lower->filled > upper->filled)
        return true;
    return !upper->expected && (lower->count != upper->count || 2 * lower->expected > lower->filled);
}

static size_t find_header(const struct sample *sample)
{
    size_t header = 0, usual = usual_count(sample, 0);
    for (size_t i = 1; i < sample->row_count; i++)
        if (is_better_header(&sample->rows[i], &sample->rows[header], usual))
            header = i;
    return header;
}

/* An error only ends the sample: the delimiter may be the wrong one, and if not, the reading reports it. */
static struct sample take_sample(const struct decoder *decoder, char delimiter, const struct feed_sink *sink)
{
    struct sample sample = { .delimiter = delimiter };
    CLEANUP(splitter_freep) struct splitter *splitter = splitter_new(delimiter);
    struct text text = decoder->unread;
    struct error ignored;
    struct row *row;
    enum split_result result = SPLIT_ROW;
    while (sample.row_count < MOST_ROWS &&
           (result = splitter_next(splitter, &text, decoder->ended, &row, &ignored)) == SPLIT_ROW)
        sample.rows[sample.row_count++] = shape_of(row, sink);
    sample.is_stuck = result != SPLIT_END && sample.row_count < ENOUGH_ROWS;
    sample.wants_text = sample.is_stuck && result == SPLIT_NEEDS_TEXT;
    sample.header = find_header(&sample);
    return sample;
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* How many of the delimiters in the sample fall into columns that the header has. */
static size_t count_aligned(const struct sample *sample)
{
    size_t usual = usual_count(sample, sample->header);
    size_t columns = MIN(usual, sample->rows[sample->header].count);
    return columns ? (columns - 1) * rows_with_count(sample, sample->header, usual) : 0;
}

/* Above zero if `a` has the likelier delimiter. */
static int compare_samples(const struct sample *a, const struct sample *b)
{
    const struct shape *header_a = &a->rows[a->header], *header_b = &b->rows[b->header];
    if (header_a->expected != header_b->expected)
        return compare_sizes(header_a->expected, header_b->expected);
    if (count_aligned(a) != count_aligned(b))
        return compare_sizes(count_aligned(a), count_aligned(b));
    if (header_a->count > 1 || header_b->count > 1)
        return compare_sizes(header_a->count, header_b->count);
    /* A broken header must be reported, not pass as the only column under another delimiter. */
    return compare_sizes(a->is_stuck, b->is_stuck);
}

/* Returns another delimiter that does just as well as the best, or 0. */
static char find_best_sample(const struct decoder *decoder, const char *delimiters,
                             const struct feed_sink *sink, struct sample *best)
{
    char rival = 0;
    *best = take_sample(decoder, delimiters[0], sink);
    for (const char *delimiter = delimiters + 1; *delimiter; delimiter++) {
        struct sample sample = take_sample(decoder, *delimiter, sink);
        int order = compare_samples(&sample, best);
        if (order > 0) {
            *best = sample;
            rival = 0;
        } else if (order == 0 && sample.rows[sample.header].count > 1) {
            rival = *delimiter;
        }
    }
    return rival;
}

/* If some rows match the header, an empty surplus cell in others more likely shows shifted values. */
static size_t find_padded_count(const struct sample *sample)
{
    size_t first = sample->header + 1, header_count = sample->rows[sample->header].count;
    size_t usual = usual_count(sample, first);
    if (usual <= header_count || rows_with_count(sample, first, header_count))
        return 0;
    for (size_t i = first; i < sample->row_count; i++)
        if (sample->rows[i].count == usual && sample->rows[i].used_count > header_count)
            return 0;
    return usual;
}

/* Takes Excel's "sep=;" line, which may be in quotes, and returns its delimiter; or 0. */
static char take_sep_line(struct text *text)
{
    size_t quotes = starts_with(*text, text_of("\"")), at = quotes + strlen("sep=");
    if (text->length <= at + 1 + quotes || strncasecmp(text->data + quotes, "sep=", strlen("sep=")) != 0)
        return 0;
    char delimiter = text->data[at];
    at += 1 + quotes;
    while (at + 1 < text->length && text->data[at] == delimiter)
        at++;
    if (!is_usable_delimiter(delimiter) || (text->data[at] != '\r' && text->data[at] != '\n'))
        return 0;
    /* The line end stays, and counts as a blank line. */
    *text = (struct text){ text->data + at, text->length - at };
    return delimiter;
}

bool layout_find(struct decoder *decoder, char delimiter, const struct feed_sink *sink, struct layout *layout,
                 struct error *err)
{
    if (!decoder_fill(decoder, FIRST_SAMPLE_BYTES, err))
        return false;
    char declared = take_sep_line(&decoder->unread);
    const char known[] = { delimiter ? delimiter : declared, '\0' };
    const char *delimiters = *known ? known : usual_delimiters;
    struct sample best;
    char rival = find_best_sample(decoder, delimiters, sink, &best);
    while (best.wants_text && decoder->unread.length <= FEED_MAX_RECORD_BYTES) {
        if (!decoder_fill(decoder, 2 * decoder->unread.length + 1, err))
            return false;
        rival = find_best_sample(decoder, delimiters, sink, &best);
    }
    if (rival)
        return fail(err, ERROR_FAILED, "the fields may be separated by \"%c\" or by \"%c\"; set `delimiter`",
                    best.delimiter, rival);
    *layout = (struct layout){ best.delimiter, best.header, find_padded_count(&best) };
    return true;
}

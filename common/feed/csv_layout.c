#include "common/feed/csv_layout.h"

#include "common/feed/header_row.h"

#include <ctype.h>
#include <sys/param.h>

/* The sample starts small and grows only while rows are so long that it holds fewer than ENOUGH_ROWS. */
enum { FIRST_SAMPLE_BYTES = 64 << 10, ENOUGH_ROWS = 8 };

/* The first is for a feed with one column. */
static const char usual_delimiters[] = ",;\t|";

/* The first rows as one delimiter splits them. */
struct sample {
    char delimiter;
    struct first_rows first;
    size_t header;
    bool is_stuck;   /* it ended before ENOUGH_ROWS, though the feed does not */
    bool wants_text; /* and more text might help */
};

bool is_usable_delimiter(char delimiter)
{
    return isascii(delimiter) && !isalnum(delimiter) && !strchr("\"\r\n", delimiter);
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
    while (sample.first.count < MOST_FIRST_ROWS &&
           (result = splitter_next(splitter, &text, decoder->ended, &row, &ignored)) == SPLIT_ROW)
        sample.first.rows[sample.first.count++] = shape_of(row, sink);
    sample.is_stuck = result != SPLIT_END && sample.first.count < ENOUGH_ROWS;
    sample.wants_text = sample.is_stuck && result == SPLIT_NEEDS_TEXT;
    sample.header = find_header(&sample.first);
    return sample;
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* How many of the delimiters in the sample fall into columns that the header has. */
static size_t count_aligned(const struct sample *sample)
{
    size_t usual = usual_count(&sample->first, sample->header);
    size_t columns = MIN(usual, sample->first.rows[sample->header].count);
    return columns ? (columns - 1) * rows_with_count(&sample->first, sample->header, usual) : 0;
}

/* Above zero if `a` has the likelier delimiter. */
static int compare_samples(const struct sample *a, const struct sample *b)
{
    const struct shape *header_a = &a->first.rows[a->header], *header_b = &b->first.rows[b->header];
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
        } else if (order == 0 && sample.first.rows[sample.header].count > 1) {
            rival = *delimiter;
        }
    }
    return rival;
}

/* If some rows match the header, an empty surplus cell in others more likely shows shifted values. */
static size_t find_padded_count(const struct sample *sample)
{
    size_t first = sample->header + 1, header_count = sample->first.rows[sample->header].count;
    size_t usual = usual_count(&sample->first, first);
    if (usual <= header_count || rows_with_count(&sample->first, first, header_count))
        return 0;
    for (size_t i = first; i < sample->first.count; i++)
        if (sample->first.rows[i].count == usual && sample->first.rows[i].used_count > header_count)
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

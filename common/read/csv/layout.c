#include "common/read/csv/layout.h"

#include <sys/param.h>

/* The sample starts small and grows only while rows are so long that it holds fewer than ENOUGH_ROWS. */
enum { FIRST_SAMPLE_BYTES = 64 << 10, ENOUGH_ROWS = 8 };

/* In order of preference. The first is also taken for a feed with one column. */
static const char usual_delimiters[] = ",;\t|";

/* The first rows as one delimiter splits them. */
struct csv_sample {
    char delimiter;
    struct first_rows first;
    size_t header;
    bool is_stuck;   /* it has fewer than ENOUGH_ROWS, though the feed goes on */
    bool wants_text; /* it is stuck for lack of text, and not on an error */
};

struct layout_search {
    const struct decoder *decoder;
    const struct feed_settings *settings;
    const struct feed_sink *sink;
    struct dialect dialect;
};

/* An error only ends the sample: the delimiter may be the wrong one, and if not, the reading reports it. */
static struct csv_sample take_sample(const struct layout_search *search, char delimiter)
{
    const struct decoder *decoder = search->decoder;
    struct dialect dialect = search->dialect;
    dialect.delimiter = delimiter;
    struct csv_sample sample = { .delimiter = delimiter };
    CLEANUP(splitter_freep) struct splitter *splitter = splitter_new(dialect, 0);
    struct text text = decoder->unread;
    struct error ignored;
    struct tabular_row *row;
    enum split_result result = SPLIT_ROW;
    while (sample.first.count < MOST_FIRST_ROWS &&
           (result = splitter_next(splitter, &text, decoder->ended, &row, &ignored)) == SPLIT_ROW)
        sample.first.rows[sample.first.count++] = row_traits_of(row, search->sink);
    sample.is_stuck = result != SPLIT_END && sample.first.count < ENOUGH_ROWS;
    sample.wants_text = sample.is_stuck && result == SPLIT_NEEDS_TEXT;
    sample.header = count_title_rows(&sample.first, search->settings);
    return sample;
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* How many of the delimiters in the sample fall into columns that the header has. */
static size_t count_aligned(const struct csv_sample *sample)
{
    size_t usual = usual_count(&sample->first, sample->header);
    size_t columns = MIN(usual, sample->first.rows[sample->header].count);
    return columns ? (columns - 1) * rows_with_count(&sample->first, sample->header, usual) : 0;
}

/* For a feed without a header: whether the rows have several columns, as many as `names` if given. */
static bool could_be_headless(const struct csv_sample *sample, const struct strings *names)
{
    size_t usual = usual_count(&sample->first, 0), broken = 0;
    for (size_t i = 0; i < sample->first.count; i++)
        broken += sample->first.rows[i].is_broken;
    return usual > 1 && 2 * broken < sample->first.count && (!names->count || usual == names->count);
}

/* Above zero if `a` has the likelier delimiter. */
static int compare_samples(const struct csv_sample *a, const struct csv_sample *b,
                           const struct feed_heading *heading)
{
    /* Without a header, a wrong choice would go unnoticed. So two delimiters that both fit are a tie. */
    if (heading->place == HEADER_NONE) {
        bool fits_a = could_be_headless(a, &heading->names), fits_b = could_be_headless(b, &heading->names);
        if (fits_a || fits_b)
            return fits_a - fits_b;
    }
    const struct row_traits *header_a = &a->first.rows[a->header], *header_b = &b->first.rows[b->header];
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
static char find_best_sample(const struct layout_search *search, struct csv_sample *best)
{
    const char known[] = { search->dialect.delimiter, '\0' };
    char rival = 0;
    best->delimiter = 0;
    for (const char *delimiter = *known ? known : usual_delimiters; *delimiter; delimiter++) {
        if (!dialect_allows_delimiter(search->dialect, *delimiter))
            continue;
        struct csv_sample sample = take_sample(search, *delimiter);
        int order = best->delimiter ? compare_samples(&sample, best, &search->settings->header) : 1;
        if (order > 0) {
            *best = sample;
            rival = 0;
        } else if (order == 0 && sample.first.rows[sample.header].count > 1) {
            rival = *delimiter;
        }
    }
    return rival;
}

/*
 * Some exports end each row but the header with a delimiter. Returns the width of those rows, or 0. If some
 * rows do have the header's width, a surplus cell more likely shows shifted values, and is not excused.
 */
static size_t find_padded_count(const struct csv_sample *sample, size_t first, size_t header_count)
{
    size_t usual = usual_count(&sample->first, first);
    if (usual <= header_count || rows_with_count(&sample->first, first, header_count))
        return 0;
    for (size_t i = first; i < sample->first.count; i++)
        if (sample->first.rows[i].count == usual && sample->first.rows[i].used_count > header_count)
            return 0;
    return usual;
}

/* Takes Excel's "sep=;" line, which may be in quotes, and returns its delimiter; or 0. */
static char take_sep_line(struct text *text, struct dialect dialect)
{
    size_t quotes = starts_with(*text, text_of("\"")), at = quotes + strlen("sep=");
    if (text->length <= at + 1 + quotes || strncasecmp(text->data + quotes, "sep=", strlen("sep=")) != 0)
        return 0;
    char delimiter = text->data[at];
    at += 1 + quotes;
    while (at + 1 < text->length && text->data[at] == delimiter)
        at++;
    if (!dialect_allows_delimiter(dialect, delimiter) || !is_line_end(text->data[at]))
        return 0;
    /* The line end stays, and counts as a blank line. */
    *text = skip_bytes(*text, at);
    return delimiter;
}

/* Skipped lines are not parsed, so an open quote in them does no harm. */
static bool skip_lines(struct decoder *decoder, int64_t count, struct error *err)
{
    for (struct text *text = &decoder->unread; count;) {
        if (text->length < 2 && !decoder_fill(decoder, 2, err))
            return false;
        if (!text->length)
            return fail(err, ERROR_FAILED,
                        "the feed has fewer lines than `skip_lines`; check its export or download");
        count -= text->data[0] == '\n' || (text->data[0] == '\r' && !starts_with(*text, text_of("\r\n")));
        decoder_take(decoder, 1);
    }
    return decoder_fill(decoder, FIRST_SAMPLE_BYTES, err);
}

bool layout_find(struct decoder *decoder, const struct feed_settings *settings, const struct feed_sink *sink,
                 struct csv_layout *layout, struct error *err)
{
    struct layout_search search = { decoder, settings, .sink = sink };
    if (!dialect_from(settings, &search.dialect, err) || !decoder_fill(decoder, FIRST_SAMPLE_BYTES, err))
        return false;
    char declared = take_sep_line(&decoder->unread, search.dialect);
    if (!search.dialect.delimiter)
        search.dialect.delimiter = declared;
    if (!skip_lines(decoder, settings->skip_lines, err))
        return false;
    struct csv_sample best = { 0 };
    char rival = find_best_sample(&search, &best);
    while (best.wants_text && decoder->unread.length <= FEED_MAX_RECORD_BYTES) {
        if (!decoder_fill(decoder, 2 * decoder->unread.length + 1, err))
            return false;
        rival = find_best_sample(&search, &best);
    }
    if (rival)
        return fail(err, ERROR_FAILED, "the fields may be separated by \"%c\" or by \"%c\"; set `delimiter`",
                    best.delimiter, rival);
    search.dialect.delimiter = best.delimiter;
    *layout = (struct csv_layout){ search.dialect, best.first, .title_rows = best.header };
    layout->padded_count =
        settings->header.place == HEADER_NONE
            ? find_padded_count(&best, 0, settings->header.names.count)
            : find_padded_count(&best, best.header + 1, best.first.rows[best.header].count);
    return true;
}

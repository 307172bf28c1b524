/* Random tables, written in random dialects, are read back exactly. Each spans several blocks. */
#include "tests/unit/test_feed.h"

#include <iconv.h>

enum { SEEDS = 60, FEED_BYTES = 400 << 10 };

struct writer {
    unsigned seed;
    char delimiter;
    const char *line_end;
    uint64_t line;
    struct buffer feed, seen;
};

static size_t below(struct writer *writer, size_t limit)
{
    return (size_t)rand_r(&writer->seed) % limit;
}

#define PICK(writer, array) ((array)[below(writer, COUNT_OF(array))])

static void make_value(struct writer *writer, struct buffer *value)
{
    static const char *const pieces[] = { "a", "word", "7",  " ",  "\t",   ",", ";",
                                          "|", "\"",   "\n", "\r", "\r\n", "é", "😀" };
    for (size_t left = below(writer, below(writer, 500) ? 6 : 5000); left; left--)
        buffer_add_text(value, text_of(PICK(writer, pieces)));
}

static bool needs_quotes(const struct writer *writer, const char *value)
{
    const char separators[] = { writer->delimiter, '\r', '\n', '\0' };
    return *value &&
           (strpbrk(value, separators) || strchr("\" \t", *value) || strchr(" \t", value[strlen(value) - 1]));
}

static void write_value(struct writer *writer, const char *value)
{
    bool quoted = needs_quotes(writer, value) || !below(writer, 4);
    buffer_add(&writer->feed, " ", !below(writer, 8));
    buffer_add(&writer->feed, "\"", quoted);
    for (const char *at = value; *at; at++) {
        buffer_add(&writer->feed, "\"", quoted && *at == '"');
        buffer_add(&writer->feed, at, 1);
        writer->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    }
    buffer_add(&writer->feed, "\"", quoted);
    buffer_add(&writer->feed, " ", !below(writer, 8));
}

static void write_row(struct writer *writer)
{
    do {
        buffer_add_text(&writer->feed, text_of(writer->line_end));
        writer->line++;
    } while (!below(writer, 10));
    buffer_printf(&writer->feed, "K");
    buffer_printf(&writer->seen, " / %" PRIu64 ":K", writer->line);
    for (int column = 1; column < 3; column++) {
        CLEANUP(buffer_free) struct buffer value = { 0 };
        make_value(writer, &value);
        buffer_add(&writer->feed, &writer->delimiter, 1);
        write_value(writer, buffer_string(&value));
        buffer_printf(&writer->seen, "|%s", value.data);
    }
}

static struct buffer encode(struct buffer *text, const char *encoding)
{
    struct buffer encoded = { 0 };
    size_t left = text->length, room = 4 * left + 4;
    char *in = text->data, *out = buffer_room(&encoded, room);
    iconv_t converter = iconv_open(encoding, "UTF-8");
    assert_int_equal(iconv(converter, &in, &left, &out, &room), 0);
    iconv_close(converter);
    encoded.length = (size_t)(out - encoded.data);
    return encoded;
}

static void check_seed(unsigned seed)
{
    static const char delimiters[] = { ',', ';', '\t', '|' };
    static const char *const line_ends[] = { "\n", "\r\n", "\r" };
    static char *const encodings[] = { "UTF-8", "UTF-8", "UTF-16", "UTF-32BE", "GB18030" };
    struct writer writer = { .seed = seed, .line = 1 };
    writer.delimiter = PICK(&writer, delimiters);
    writer.line_end = PICK(&writer, line_ends);
    buffer_printf(&writer.feed, "sku%cname%cprice", writer.delimiter, writer.delimiter);
    buffer_printf(&writer.seen, "sku|name|price");
    while (writer.feed.length < FEED_BYTES)
        write_row(&writer);

    /* Some random values look just like rows that a stray quote has joined. */
    CLEANUP(reading_free)
    struct reading reading = { .settings = { .encoding = PICK(&writer, encodings), .quote = "\"" } };
    CLEANUP(buffer_free) struct buffer bytes = encode(&writer.feed, reading.settings.encoding);
    if (!read_bytes(&reading, buffer_text(&bytes)))
        fail_msg("seed %u: %s", seed, reading.err.message);
    if (strcmp(buffer_string(&reading.seen), buffer_string(&writer.seen)) != 0)
        fail_msg("seed %u: the records differ", seed);
    buffer_free(&writer.feed);
    buffer_free(&writer.seen);
}

TEST(reads_back_what_was_written)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        check_seed(seed);
}

/* Some shift puts each byte of the row, the CR of a CRLF among them, at the end of a block. */
TEST(a_block_may_end_anywhere_in_a_row)
{
    const char *row = "\"a\"\"\r\n\",1\" é\r\n";
    for (size_t shift = 0; shift < strlen(row); shift++) {
        CLEANUP(buffer_free) struct buffer feed = { 0 };
        CLEANUP(buffer_free) struct buffer seen = { 0 };
        buffer_printf(&feed, "sku,name%*s\r\n", (int)shift, "");
        buffer_printf(&seen, "sku|name");
        for (size_t line = 2; feed.length < FEED_BYTES; line += 2) {
            buffer_add_text(&feed, text_of(row));
            buffer_printf(&seen, " / %zu:a\"\r\n|1\" é", line);
        }
        assert_read(buffer_string(&feed), buffer_string(&seen));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_back_what_was_written),
        cmocka_unit_test(a_block_may_end_anywhere_in_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "common/read/decoder.h"

#include "common/read/corrections.h"

#include <errno.h>
#include <strings.h>

enum { LONGEST_MARK = 4, NEVER_IN_UTF8 = 0xff, CTRL_Z = 0x1a, MOST_PADDING_BYTES = 256 << 10 };

/* UTF-32LE comes first because its mark starts with that of UTF-16LE. */
static const struct byte_order_mark {
    struct text bytes;
    const char *encoding;
} marks[] = {
    { { "\xff\xfe\0\0", 4 }, "UTF-32LE" }, { { "\0\0\xfe\xff", 4 }, "UTF-32BE" },
    { { "\xff\xfe", 2 }, "UTF-16LE" },     { { "\xfe\xff", 2 }, "UTF-16BE" },
    { { "\xef\xbb\xbf", 3 }, "UTF-8" },
};

/* Fails with ERROR_CONFIG for an unknown encoding. */
static bool open_converter(const char *encoding, iconv_t *converter, struct error *err)
{
    /* Two spellings are refused: "" would mean the locale's encoding, and "//IGNORE" would drop bytes. */
    iconv_t opened = *encoding && !strchr(encoding, '/') ? iconv_open("UTF-8", encoding) : (iconv_t)-1;
    if (opened == (iconv_t)-1)
        return fail(err, ERROR_CONFIG,
                    "unknown encoding \"%s\"; use a name that `iconv -l` lists, such as \"windows-1252\"",
                    encoding);
    *converter = opened;
    return true;
}

bool decoder_check_encoding(const char *encoding, struct error *err)
{
    iconv_t converter;
    if (!open_converter(encoding, &converter, err))
        return false;
    iconv_close(converter);
    return true;
}

/*
 * How many bytes to skip after a bad character. It converts four zero bytes, which are one character in
 * UTF-32, two in UTF-16 and four elsewhere.
 */
static size_t measure_code_unit(iconv_t converter)
{
    char zeros[4] = { 0 }, converted[4], *in = zeros, *out = converted;
    size_t left = sizeof zeros, room = sizeof converted;
    iconv(converter, &in, &left, &out, &room);
    iconv(converter, NULL, NULL, NULL, NULL);
    return out > converted ? sizeof zeros / (size_t)(out - converted) : 1;
}

static void drop_front(struct buffer *buffer, size_t length)
{
    if (!length)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length);
}

/* DOS ends a text with Ctrl-Z, and systems that write whole blocks fill the last with that or with NUL. */
static bool is_padding(char byte)
{
    return byte == CTRL_Z || byte == '\0';
}

/* The length of the padding at the text's end, with any line ends among it; or 0. */
static size_t measure_padding(struct text text)
{
    size_t start = text.length;
    for (size_t at = text.length; at--;) {
        if (is_padding(text.data[at]))
            start = at;
        else if (!is_line_end(text.data[at]))
            break;
        if (text.length - at > MOST_PADDING_BYTES)
            return 0;
    }
    /* NULs that start within a value are what an unfinished download leaves, so its row must not pass. */
    bool cuts_value =
        start && start + 1 < text.length && !text.data[start] && !strchr("\r\n\"]}>", text.data[start - 1]);
    return cuts_value ? 0 : text.length - start;
}

static void update_unread(struct decoder *decoder)
{
    decoder->unread = buffer_text(&decoder->window);
    decoder->padding_bytes = measure_padding(decoder->unread);
    decoder->unread.length -= decoder->padding_bytes;
}

/* Returns iconv's errno, or 0. With `in` NULL, it flushes what the converter has buffered. */
static int add_converted(struct decoder *decoder, char **in, size_t *left)
{
    size_t room = 2 * *left + 64;
    char *out = buffer_room(&decoder->window, room);
    int cause = iconv(decoder->converter, in, left, &out, &room) == (size_t)-1 ? errno : 0;
    decoder->window.length = (size_t)(out - decoder->window.data);
    return cause;
}

/* Leaves in `unconverted` only the start of a character that the next block completes. */
static bool convert(struct decoder *decoder, struct error *err)
{
    char *in = decoder->unconverted.data;
    size_t left = decoder->unconverted.length;
    for (int cause = 0; left && cause != EINVAL;) {
        cause = add_converted(decoder, &in, &left);
        if (cause == EILSEQ) {
            size_t skipped = left < decoder->code_unit_bytes ? left : decoder->code_unit_bytes;
            buffer_add_byte(&decoder->window, NEVER_IN_UTF8);
            in += skipped;
            left -= skipped;
        }
    }
    drop_front(&decoder->unconverted, decoder->unconverted.length - left);
    /* `copy /a` on Windows appends a one-byte Ctrl-Z even to UTF-16. After a whole line, that is harmless. */
    bool is_final_mark =
        left == 1 && decoder->unconverted.data[0] == CTRL_Z &&
        (!decoder->window.length || decoder->window.data[decoder->window.length - 1] == '\n');
    if (decoder->ended && left && !is_final_mark)
        return fail(err, ERROR_FAILED,
                    "the feed ends in the middle of a character; fetch it again, or check `encoding`");
    if (decoder->ended)
        add_converted(decoder, NULL, &left);
    return true;
}

/* Removes a byte-order mark and gives the encoding that it stands for. */
static const char *take_mark(struct buffer *start)
{
    for (const struct byte_order_mark *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
        if (starts_with(buffer_text(start), mark->bytes)) {
            drop_front(start, mark->bytes.length);
            return mark->encoding;
        }
    }
    return NULL;
}

bool decoder_open(struct decoder *decoder, struct source *source, const char *encoding, struct error *err)
{
    decoder->source = source;
    decoder->encoding = encoding;
    if (!decoder_fill(decoder, sizeof CORRECTIONS_LINE, err))
        return false;
    const char *marked = take_mark(&decoder->window);
    struct text start = buffer_text(&decoder->window);
    if (marked || corrections_recognize(start) || starts_with(start, text_of(ZIP_SIGNATURE)))
        encoding = marked;
    decoder->is_settled = encoding != NULL;
    if (encoding && strcasecmp(encoding, "UTF-8") != 0) {
        if (!open_converter(encoding, &decoder->converter, err))
            return false;
        decoder->code_unit_bytes = measure_code_unit(decoder->converter);
        decoder->unconverted = decoder->window;
        decoder->window = (struct buffer){ 0 };
        if (!convert(decoder, err))
            return false;
    }
    update_unread(decoder);
    return true;
}

bool decoder_fill(struct decoder *decoder, size_t length, struct error *err)
{
    drop_front(&decoder->window, decoder->window.length - decoder->padding_bytes - decoder->unread.length);
    decoder->unread.data = buffer_text(&decoder->window).data;
    struct buffer *target = decoder->converter ? &decoder->unconverted : &decoder->window;
    while (decoder->unread.length < length && !decoder->ended) {
        if (!source_read(decoder->source, target, &decoder->ended, err))
            return false;
        if (decoder->converter && !convert(decoder, err))
            return false;
        update_unread(decoder);
    }
    return true;
}

bool decoder_rewind(struct decoder *decoder, struct error *err)
{
    struct decoder used = *decoder;
    *decoder = (struct decoder){ 0 };
    decoder_free(&used);
    return source_rewind(used.source, err) && decoder_open(decoder, used.source, used.encoding, err);
}

void decoder_free(struct decoder *decoder)
{
    if (decoder->converter)
        iconv_close(decoder->converter);
    buffer_free(&decoder->window);
    buffer_free(&decoder->unconverted);
}

/* gzip goes through zlib, because libarchive does not check its CRC. */
#include "common/read/source/unpack.h"

#include <zlib.h>

enum { WITH_GZIP_HEADER = 16 };

struct gzip {
    struct source *packed;
    struct buffer input;
    z_stream stream;
    bool is_between_members;
};

static bool refill(struct gzip *gzip, bool *ended, struct error *err)
{
    gzip->input.length = 0;
    if (!source_read(gzip->packed, &gzip->input, ended, err))
        return false;
    gzip->stream.next_in = (Bytef *)gzip->input.data;
    gzip->stream.avail_in = (uInt)gzip->input.length;
    return !*ended || gzip->is_between_members || fail_damaged("gzip data", NULL, err);
}

/* Some writers fill their last block with zeros. */
static void skip_padding(z_stream *stream)
{
    for (; stream->avail_in && !*stream->next_in; stream->avail_in--)
        stream->next_in++;
}

static bool read_gzip(void *state, struct buffer *out, bool *ended, struct error *err)
{
    struct gzip *gzip = state;
    z_stream *stream = &gzip->stream;
    if (gzip->is_between_members)
        skip_padding(stream);
    /* The trailer is taken only after the last output, so no output is pending when a whole file runs out. */
    if (!stream->avail_in)
        return refill(gzip, ended, err);
    stream->next_out = (Bytef *)buffer_room(out, SOURCE_BLOCK_BYTES);
    stream->avail_out = SOURCE_BLOCK_BYTES;
    int result = inflate(stream, Z_NO_FLUSH);
    out->length += SOURCE_BLOCK_BYTES - stream->avail_out;
    if (result != Z_OK && result != Z_STREAM_END)
        return fail_damaged("gzip data", stream->msg, err);
    gzip->is_between_members = result == Z_STREAM_END;
    if (gzip->is_between_members)
        inflateReset(stream);
    return true;
}

static void close_gzip(void *state)
{
    struct gzip *gzip = state;
    inflateEnd(&gzip->stream);
    buffer_free(&gzip->input);
    free(gzip);
}

bool unpack_gzip(struct unpacking *unpacking, struct error *err)
{
    struct gzip *gzip = allocate(1, sizeof *gzip);
    gzip->packed = unpacking->source;
    struct supply supply = { gzip, read_gzip, .close = close_gzip, .packed = gzip->packed };
    unpacking->source = source_new(supply, unpacking->waiter);
    int result = inflateInit2(&gzip->stream, MAX_WBITS + WITH_GZIP_HEADER);
    return result == Z_OK || fail(err, ERROR_FAILED, "zlib cannot start: %s", zError(result));
}

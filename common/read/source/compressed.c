/* zstd, bzip2 and xz, through libarchive. */
#include "common/read/source/unpack.h"

#include <archive.h>

#define KIND "compressed data"

struct compressed {
    struct source *packed;
    struct archive *archive;
    struct buffer input;
    bool is_empty;
    struct error input_error; /* its kind is 0 until reading `packed` fails */
};

static la_ssize_t give_input(struct archive *archive, void *state, const void **block)
{
    (void)archive;
    struct compressed *compressed = state;
    compressed->input.length = 0;
    if (compressed->input_error.kind ||
        !source_read(compressed->packed, &compressed->input, &(bool){ false }, &compressed->input_error))
        return ARCHIVE_FATAL;
    *block = compressed->input.data;
    return (la_ssize_t)compressed->input.length;
}

static bool fail_reading(const struct compressed *compressed, struct error *err)
{
    *err = compressed->input_error;
    return !err->kind && fail_damaged(KIND, archive_error_string(compressed->archive), err);
}

/* libarchive takes a later stream whose start is damaged for the end of the file. */
static bool check_all_used(struct compressed *compressed, struct error *err)
{
    if (!source_finish(compressed->packed, err))
        return false;
    return (uint64_t)archive_filter_bytes(compressed->archive, -1) == source_size(compressed->packed) ||
           fail_damaged(KIND, "other bytes follow its end", err);
}

static bool read_compressed(void *state, struct buffer *out, bool *ended, struct error *err)
{
    struct compressed *compressed = state;
    char *room = buffer_room(out, SOURCE_BLOCK_BYTES);
    la_ssize_t length =
        compressed->is_empty ? 0 : archive_read_data(compressed->archive, room, SOURCE_BLOCK_BYTES);
    if (length < 0 || compressed->input_error.kind)
        return fail_reading(compressed, err);
    out->length += (size_t)length;
    *ended = length == 0;
    return !*ended || check_all_used(compressed, err);
}

static void close_compressed(void *state)
{
    struct compressed *compressed = state;
    archive_read_free(compressed->archive);
    buffer_free(&compressed->input);
    free(compressed);
}

bool unpack_stream(struct unpacking *unpacking, struct error *err)
{
    struct compressed *compressed = allocate(1, sizeof *compressed);
    struct archive *archive = compressed->archive = archive_read_new();
    compressed->packed = unpacking->source;
    struct supply supply = { compressed, read_compressed, .close = close_compressed,
                             .packed = compressed->packed };
    unpacking->source = source_new(supply, unpacking->waiter);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    if (archive_read_open(archive, compressed, NULL, give_input, NULL) != ARCHIVE_OK)
        return fail_reading(compressed, err);
    int result = archive_read_next_header(archive, &(struct archive_entry *){ NULL });
    compressed->is_empty = result == ARCHIVE_EOF;
    if (result < ARCHIVE_OK)
        return fail_reading(compressed, err);
    return archive_filter_count(archive) > 1 || fail_damaged(KIND, "its header is wrong", err);
}

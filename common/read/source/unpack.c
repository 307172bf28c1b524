#include "common/read/source/unpack.h"

enum { MOST_LAYERS = 3, SIGNATURES_END = 512 };

#define BYTES(literal)              \
    {                               \
        literal, sizeof literal - 1 \
    }

static const struct packed_format {
    struct text signature;
    size_t offset;
    const char *extension; /* what it adds to its content's name */
    bool (*take_off)(struct unpacking *unpacking, struct error *err);
} packings[] = {
    { BYTES("\x1f\x8b"), 0, ".gz", unpack_gzip },
    { BYTES("\x28\xb5\x2f\xfd"), 0, ".zst", unpack_stream },
    { BYTES("\x50\x2a\x4d\x18"), 0, ".zst", unpack_stream }, /* as pzstd starts */
    { BYTES("BZh"), 0, ".bz2", unpack_stream },
    { BYTES("\xfd\x37zXZ"), 0, ".xz", unpack_stream },
    { BYTES(ZIP_SIGNATURE), 0, NULL, unpack_member },
    { BYTES("ustar\0"), 257, NULL, unpack_member },
    { BYTES("ustar  \0"), 257, NULL, unpack_member },
};

bool fail_damaged(const char *kind, const char *cause, struct error *err)
{
    return fail(err, ERROR_FAILED, "the %s is cut short, corrupt or unreadable (%s); fetch it again", kind,
                cause ? TEXT_SHOW(text_trim(text_of(cause))) : "it ends too soon");
}

static const struct packed_format *find_packing(struct text start)
{
    for (const struct packed_format *packing = packings; packing < packings + COUNT_OF(packings); packing++)
        if (start.length >= packing->offset + packing->signature.length &&
            memcmp(start.data + packing->offset, packing->signature.data, packing->signature.length) == 0)
            return packing;
    return NULL;
}

bool unpack_recognizes(struct text start)
{
    return find_packing(start) != NULL;
}

static void drop_extension(char *name, const char *extension)
{
    char *dot = strrchr(name, '.');
    if (dot && extension && strcasecmp(dot, extension) == 0)
        *dot = '\0';
}

bool unpack(struct unpacking *unpacking, struct error *err)
{
    CLEANUP(buffer_free) struct buffer start = { 0 };
    for (int layers = 0; layers <= MOST_LAYERS; layers++) {
        const struct source *packed = unpacking->source;
        if (!source_peek(unpacking->source, SIGNATURES_END, &start, err))
            return false;
        const struct packed_format *packing = find_packing(buffer_text(&start));
        if (packing && !packing->take_off(unpacking, err))
            return false;
        if (!packing || unpacking->source == packed)
            return true;
        drop_extension(unpacking->name, packing->extension);
    }
    return fail(err, ERROR_FAILED, "it is packed in more than the limit of %d layers; ask for a plainer file",
                MOST_LAYERS);
}

void unpacking_free(struct unpacking *unpacking)
{
    source_close(unpacking->source);
    free(unpacking->name);
}

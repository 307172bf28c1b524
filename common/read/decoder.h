/*
 * A feed's text in UTF-8, seen through a window that moves forward. A reader takes bytes from the front of
 * `unread` and calls decoder_fill for more. The decoder borrows its source. Call decoder_free even if
 * decoder_open failed.
 */
#pragma once

#include "common/read/scan.h"
#include "common/read/source/source.h"

#include <iconv.h>

/*
 * UTF-8 passes through unchecked, and what another encoding cannot convert becomes a byte that is not UTF-8.
 * Either way, the check of the values rejects just that row. A final Ctrl-Z or NUL padding is left out.
 */
struct decoder {
    struct text unread; /* a reader takes from its front */
    bool ended;         /* nothing follows `unread` */
    bool is_settled;    /* a byte-order mark or `encoding` overrules what XML declares */

    struct source *source;
    const char *encoding;
    struct buffer window, unconverted;
    size_t padding_bytes; /* at the window's end, and kept out of `unread` unless text follows them */
    iconv_t converter;    /* NULL for UTF-8 */
    size_t code_unit_bytes;
};

MUST_CHECK bool decoder_check_encoding(const char *encoding, struct error *err);

/* Starts a zeroed decoder. A byte-order mark overrules `encoding`, which may be NULL. */
MUST_CHECK bool decoder_open(struct decoder *decoder, struct source *source, const char *encoding,
                             struct error *err);

/* Reads until `unread`, which may move, holds at least `length` bytes or the text has ended. */
MUST_CHECK bool decoder_fill(struct decoder *decoder, size_t length, struct error *err);

/* Starts again from the first byte, after source_keep. */
MUST_CHECK bool decoder_rewind(struct decoder *decoder, struct error *err);

void decoder_free(struct decoder *decoder);

/* Takes `length` bytes, which `unread` must have. They stay valid until the next decoder_fill. */
static inline struct text decoder_take(struct decoder *decoder, size_t length)
{
    struct text taken = { decoder->unread.data, length };
    decoder->unread = skip_bytes(decoder->unread, length);
    return taken;
}

/* Gives a value to every codec. The first byte picks the typmod and the settings; a line break ends a
 * pattern. */
#include "common/value/key.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { JSONB = 3802, VARIANTS = 4 };

#define LENGTH(n) ((n) + 4)
#define NUMERIC(precision, scale) (((precision) << 16 | ((scale)&0x7ff)) + 4)

static const struct {
    uint32_t oid;
    int32_t typmods[VARIANTS];
} types[] = {
    { 25, { -1, -1, -1, -1 } },
    { 1043, { -1, LENGTH(1), LENGTH(4), LENGTH(20) } },
    { 1042, { -1, LENGTH(1), LENGTH(4), LENGTH(20) } },
    { 16, { -1, -1, -1, -1 } },
    { 21, { -1, -1, -1, -1 } },
    { 23, { -1, -1, -1, -1 } },
    { 20, { -1, -1, -1, -1 } },
    { 1700, { -1, NUMERIC(10, 2), NUMERIC(5, -2), NUMERIC(3, 5) } },
    { 700, { -1, -1, -1, -1 } },
    { 701, { -1, -1, -1, -1 } },
    { 1082, { -1, -1, -1, -1 } },
    { 1083, { -1, 0, 3, 6 } },
    { 1114, { -1, 0, 3, 6 } },
    { 1184, { -1, 0, 3, 6 } },
    { 2950, { -1, -1, -1, -1 } },
    { 114, { -1, -1, -1, -1 } },
    { JSONB, { -1, -1, -1, -1 } },
};

DEFINE_CLEANUP(struct spelling *, spelling_free)

static void assert_gives(const struct codec *codec, struct conversion conversion, struct text text,
                         const struct buffer *expected)
{
    CLEANUP(buffer_free) struct buffer out = { 0 };
    enum value_result result = codec->encode(&conversion, text, &out);
    assert(result == VALUE_OK && out.length == expected->length);
    assert(memcmp(buffer_text(&out).data, buffer_text(expected).data, out.length) == 0);
}

/* Whatever the rest of the column shows, short of contradicting this value, the value stays the same. */
static void check_evidence(const struct codec *codec, struct conversion conversion, struct text text,
                           const struct buffer *expected)
{
    const unsigned others[] = { EVIDENCE_DECIMAL_POINT | EVIDENCE_DAY_FIRST,
                                EVIDENCE_DECIMAL_COMMA | EVIDENCE_MONTH_FIRST };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct error err;
        unsigned evidence = conversion.evidence | others[i];
        CLEANUP(spelling_freep)
        struct spelling *settled =
            spelling_new(evidence_decimal(evidence), evidence_date_format(evidence), NULL, &err);
        assert_gives(codec, (struct conversion){ .typmod = conversion.typmod, .spelling = settled }, text,
                     expected);
    }
}

static void try_codec(const struct codec *codec, struct conversion conversion, struct text text)
{
    struct conversion key = { 0 };
    if (text.length &&
        (key_check_exponent(&key, codec, text) != VALUE_OK || key_check_ends(&key, text) != VALUE_OK))
        assert(key.reason[0]);
    CLEANUP(buffer_free) struct buffer out = { 0 };
    if (codec->encode(&conversion, text, &out) != VALUE_OK) {
        assert(conversion.reason[0]);
        return;
    }
    if (!conversion.spelling)
        check_evidence(codec, conversion, text, &out);
    if (codec->oid == JSONB) /* what is canonical stays as it is */
        assert_gives(codec, conversion, (struct text){ out.data + 1, out.length - 1 }, &out);
}

static struct spelling *take_spelling(uint8_t choice, struct text *text)
{
    const char *line_end = memchr(text->data, '\n', text->length);
    if (!(choice & 4) || !line_end)
        return NULL;
    CLEANUP(freep) char *pattern = strndup(text->data, (size_t)(line_end - text->data));
    *text = (struct text){ line_end + 1, text->length - (size_t)(line_end + 1 - text->data) };
    struct error err;
    return spelling_new(choice & 8 ? "," : ".", pattern, choice >= 0xf0 ? "America/Havana" : "-03:30", &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct text text = { (const char *)data + 1, size - 1 };
    CLEANUP(spelling_freep) struct spelling *spelling = take_spelling(data[0], &text);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const struct codec *codec = codec_for(types[i].oid);
        struct conversion conversion = { .typmod = types[i].typmods[data[0] % VARIANTS],
                                         .spelling = spelling };
        if (text.length || codec->is_text)
            try_codec(codec, conversion, text);
    }
    return 0;
}

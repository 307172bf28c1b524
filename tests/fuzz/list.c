/* Reads any bytes as a list, for an array or a jsonb column. The first byte chooses the type and the
 * settings. */
#include "common/map/refine.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t elements[] = { 0, 16, 20, 25, 701, 1082, 1083, 1184, 1700, OID_JSONB };
    if (!size)
        return 0;
    struct table_column column = { .name = "c",
                                   .typmod = -1,
                                   .element_oid = elements[(data[0] & 15) % COUNT_OF(elements)] };
    column.type_oid = column.element_oid ? OID_TEXT_ARRAY : OID_JSONB;
    column.bare_type = column.element_oid ? "text[]" : "jsonb";
    struct column_settings settings = { .split = data[0] & 16 || !column.element_oid ? "|" : NULL,
                                        .extract = data[0] & 32 ? "^(.*?)x?$" : NULL,
                                        .map = { (char *[]){ "a", "1", "A", "" }, data[0] & 64 ? 4 : 0 } };
    struct mapped_input mapped = { &settings, .type = value_type_of(&column, NULL, NULL) };
    struct input_converter input = { &mapped, &column, &settings, .conversion.typmod = -1 };
    struct error err;
    if (!refinement_attach(&input, &err))
        abort();
    struct text text = { (const char *)data + 1, size - 1 };
    bool plain = false;
    CLEANUP(buffer_free) struct buffer out = { 0 };
    /* Whatever text is split for a jsonb column must come out as valid JSON. */
    if (refine(&input, &text, &plain) == VALUE_OK && text.length && !column.element_oid &&
        text_valid_length(text) == text.length && !memchr(data + 1, '\0', size - 1) && !(data[0] & 96))
        assert(codec_for(OID_JSONB)->encode(&input.conversion, text, &out) == VALUE_OK);
    const char *commonest = currencies_commonest(&input.currencies);
    assert(!commonest == !input.currencies.count);
    currencies_free(&input.currencies);
    refinement_free(input.refinement);
    return 0;
}

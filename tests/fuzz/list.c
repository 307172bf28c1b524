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
    struct column_settings settings = { .split = data[0] & 16 || !column.element_oid ? "|" : NULL,
                                        .extract = data[0] & 32 ? "^(.*?)x?$" : NULL,
                                        .map = { (char *[]){ "a", "1", "A", "" }, data[0] & 64 ? 4 : 0 } };
    struct mapped_column mapped = { .column = &column, .settings = &settings, .conversion.typmod = -1 };
    struct error err;
    if (!refinement_attach(&mapped, &err))
        abort();
    struct text text = { (const char *)data + 1, size - 1 };
    bool plain = false;
    CLEANUP(buffer_free) struct buffer out = { 0 };
    /* Whatever text is split for a jsonb column must come out as valid JSON. */
    if (refine(&mapped, &text, &plain) == VALUE_OK && text.length && !column.element_oid &&
        text_valid_length(text) == text.length && !memchr(data + 1, '\0', size - 1) && !(data[0] & 96))
        assert(codec_for(OID_JSONB)->encode(&mapped.conversion, text, &out) == VALUE_OK);
    const char *commonest = currencies_commonest(&mapped.currencies);
    assert(!commonest == !mapped.currencies.count);
    currencies_free(&mapped.currencies);
    refinement_free(mapped.refinement);
    return 0;
}

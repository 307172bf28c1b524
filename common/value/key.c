#include "common/value/key.h"

#include "common/read/scan.h"
#include "common/value/number.h"

#include <unictype.h>
#include <unistr.h>

/*
 * Whether it looks like a spreadsheet's scientific notation: one digit, with a fraction after it or a plus in
 * the exponent. "1E10" has neither, and may well be an article number.
 */
static bool is_scientific(struct text text)
{
    struct scanner scan = start_scan(text);
    if (!scan_int(&scan, 1, &(int){ 0 }))
        return false;
    bool has_fraction = (scan_byte(&scan, '.') || scan_byte(&scan, ',')) &&
                        scan_digits_onto(&scan, SIZE_MAX, &(uint64_t){ 0 });
    if (!scan_byte(&scan, 'E') && !scan_byte(&scan, 'e'))
        return false;
    return (scan_byte(&scan, '+') || has_fraction) && scan_int(&scan, 3, &(int){ 0 }) && at_end(&scan);
}

enum value_result key_check_exponent(struct conversion *conversion, const struct codec *codec,
                                     struct text text)
{
    struct number number;
    if (!is_scientific(text) || number_read(&(struct conversion){ 0 }, text, &number) != VALUE_OK)
        return VALUE_OK;
    if (number_check_digits(conversion, &number) != VALUE_OK)
        return VALUE_INVALID;
    if (codec->is_text && number_whole_digits(&number) >= SHORTEST_CODE)
        return value_invalid(conversion, "is a code written with an exponent, as happens in a spreadsheet; "
                                         "export the field as text");
    return VALUE_OK;
}

static bool is_invisible(ucs4_t character)
{
    /* The format characters from FIRST_TAG on are parts of emoji. */
    enum { NEXT_LINE = 0x85, FIRST_TAG = 0xe0000 };
    if (character <= NEXT_LINE)
        return (character >= '\n' && character <= '\r') || character == NEXT_LINE;
    return character < FIRST_TAG &&
           uc_is_general_category_withtable(character, UC_CATEGORY_MASK_Z | UC_CATEGORY_MASK_Cf);
}

static bool is_visible_ascii(uint8_t byte)
{
    return byte > ' ' && byte <= '~';
}

enum value_result key_check_ends(struct conversion *conversion, struct text text)
{
    if (is_visible_ascii((uint8_t)text.data[0]) && is_visible_ascii((uint8_t)text.data[text.length - 1]))
        return VALUE_OK;
    struct text bare = without_padding(text);
    /* Invalid UTF-8 is left to the codec, whose message names the cause. */
    if (!bare.length || text_valid_length(text) < text.length)
        return VALUE_OK;
    const uint8_t *start = (const uint8_t *)bare.data;
    ucs4_t first = 0, last = 0;
    u8_mbtouc(&first, start, bare.length);
    u8_prev(&last, start + bare.length, start);
    if (!is_invisible(first) && !is_invisible(last))
        return VALUE_OK;
    return value_invalid(conversion,
                         "%s with the invisible character U+%04X, so it only looks like the key without it; "
                         "remove that from the feed, or with `extract`",
                         is_invisible(first) ? "starts" : "ends", is_invisible(first) ? first : last);
}

#include "common/value/currency.h"

#include "common/value/scan.h"

#include <unicode/ucurr.h>
#include <unictype.h>
#include <unistr.h>

/* Where one begins another, the longer comes first. */
static const char *const abbreviations[] = { "zł", "Kč",  "kr.", "kr", "Fr.", "Rs.",
                                             "Rs", "lei", "лв.", "лв", "円",  "元" };

static bool scan_iso_code(struct scan *scan)
{
    UChar code[4] = { 0 };
    for (size_t i = 0; i < 3; i++) {
        if (!is_upper(peek(scan, i)))
            return false;
        code[i] = (UChar)scan->at[i];
    }
    UErrorCode status = U_ZERO_ERROR;
    if (!ucurr_isAvailable(code, U_DATE_MIN, U_DATE_MAX, &status))
        return false;
    scan->at += 3;
    return true;
}

/* "$", "R$", "US$". */
static bool scan_dollar(struct scan *scan)
{
    size_t letters = 0;
    while (letters < 2 && is_upper(peek(scan, letters)))
        letters++;
    if (peek(scan, letters) != '$')
        return false;
    scan->at += letters + 1;
    return true;
}

static bool scan_symbol(struct scan *scan)
{
    /* 99 cents is not 99 of what the column counts. */
    enum { CENT = 0xa2, FULL_WIDTH_CENT = 0xffe0 };
    ucs4_t symbol = 0;
    int length = u8_mbtoucr(&symbol, (const uint8_t *)scan->at, bytes_left(scan));
    if (length <= 0 || !uc_is_general_category_withtable(symbol, UC_CATEGORY_MASK_Sc) || symbol == CENT ||
        symbol == FULL_WIDTH_CENT)
        return false;
    scan->at += length;
    return true;
}

static bool scan_abbreviation(struct scan *scan)
{
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++)
        if (scan_string(scan, abbreviations[i]))
            return true;
    return false;
}

size_t currency_length(struct text text)
{
    struct scan scan = start_scan(text);
    bool found = text.length && (scan_dollar(&scan) || scan_iso_code(&scan) || scan_symbol(&scan) ||
                                 scan_abbreviation(&scan));
    return found ? (size_t)(scan.at - text.data) : 0;
}

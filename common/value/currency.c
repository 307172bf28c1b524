#include "common/value/currency.h"

#include "common/value/scan.h"

#include <unicode/ucurr.h>
#include <unictype.h>
#include <unistr.h>

/*
 * Signs and abbreviations, with the ISO codes that each may stand for. Where one begins another, the longer
 * comes first. A sign that is not listed is a currency of its own.
 */
static const struct {
    const char *sign, *codes;
} signs[] = {
    { "zł", "PLN" },
    { "Kč", "CZK" },
    { "Ft", "HUF" },
    { "lei", "RON MDL" },
    { "Lei", "RON MDL" },
    { "kr.", "SEK NOK DKK ISK" },
    { "kr", "SEK NOK DKK ISK" },
    { "Kr.", "SEK NOK DKK ISK" },
    { "Kr", "SEK NOK DKK ISK" },
    { "Fr.", "CHF" },
    { "SFr.", "CHF" },
    { "Euro", "EUR" },
    { "euro", "EUR" },
    { "Rs.", "INR PKR LKR NPR MUR" },
    { "Rs", "INR PKR LKR NPR MUR" },
    { "₨", "INR PKR LKR NPR MUR" },
    { "Rp.", "IDR" },
    { "Rp", "IDR" },
    { "RMB", "CNY" },
    { "RM", "MYR" },
    { "TL", "TRY" },
    { "S/.", "PEN" },
    { "S/", "PEN" },
    { "đ", "VND" },
    { "din.", "RSD" },
    { "din", "RSD" },
    { "дин.", "RSD" },
    { "дин", "RSD" },
    { "ден.", "MKD" },
    { "ден", "MKD" },
    { "лв.", "BGN" },
    { "лв", "BGN" },
    { "руб.", "RUB BYN" },
    { "руб", "RUB BYN" },
    { "р.", "RUB BYN" },
    { "грн.", "UAH" },
    { "грн", "UAH" },
    { "тг.", "KZT" },
    { "тг", "KZT" },
    { "円", "JPY" },
    { "元", "CNY TWD" },
    { "원", "KRW" },
    { "€", "EUR" },
    { "£", "GBP EGP GIP" },
    { "￡", "GBP EGP GIP" },
    { "¥", "JPY CNY" },
    { "￥", "JPY CNY" },
    { "₹", "INR" },
    { "₽", "RUB" },
    { "₴", "UAH" },
    { "₺", "TRY" },
    { "₩", "KRW" },
    { "￦", "KRW" },
    { "₪", "ILS" },
    { "₫", "VND" },
    { "฿", "THB" },
    { "₱", "PHP" },
    { "₦", "NGN" },
    { "₸", "KZT" },
    { "₾", "GEL" },
    { "₼", "AZN" },
    { "֏", "AMD" },
    { "৳", "BDT" },
    { "₵", "GHS" },
    { "₡", "CRC" },
    { "₲", "PYG" },
    { "₮", "MNT" },
    { "₭", "LAK" },
    { "៛", "KHR" },
    { "$", "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP BRL JMD TTD BBD BSD BZD BMD XCD FJD NAD" },
    { "US$", "USD" },
    { "R$", "BRL" },
    { "C$", "CAD NIO" },
    { "CA$", "CAD" },
    { "A$", "AUD" },
    { "AU$", "AUD" },
    { "NZ$", "NZD" },
    { "S$", "SGD" },
    { "HK$", "HKD" },
    { "NT$", "TWD" },
    { "MX$", "MXN" },
};

static bool scan_iso_code(struct scanner *scan)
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
static bool scan_dollar(struct scanner *scan)
{
    size_t letters = 0;
    while (letters < 2 && is_upper(peek(scan, letters)))
        letters++;
    if (peek(scan, letters) != '$')
        return false;
    scan->at += letters + 1;
    return true;
}

static bool scan_symbol(struct scanner *scan)
{
    /* The cent sign is refused: "99¢" must not become 99 in a column of dollars. */
    enum { CENT = 0xa2, FULL_WIDTH_CENT = 0xffe0 };
    ucs4_t symbol = 0;
    int length = u8_mbtoucr(&symbol, (const uint8_t *)scan->at, bytes_left(scan));
    if (length <= 0 || !uc_is_general_category_withtable(symbol, UC_CATEGORY_MASK_Sc) || symbol == CENT ||
        symbol == FULL_WIDTH_CENT)
        return false;
    scan->at += length;
    return true;
}

static bool scan_abbreviation(struct scanner *scan)
{
    /* "Rp." at the very end, as in "50 Rp.", is Swiss cents. Rupiahs are written before the number. */
    if (bytes_left(scan) == strlen("Rp.") && memcmp(scan->at, "Rp.", strlen("Rp.")) == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (scan_string(scan, signs[i].sign))
            return true;
    return false;
}

size_t currency_length(struct text text)
{
    struct scanner scan = start_scan(text);
    bool found = text.length && (scan_dollar(&scan) || scan_iso_code(&scan) || scan_symbol(&scan) ||
                                 scan_abbreviation(&scan));
    return found ? (size_t)(scan.at - text.data) : 0;
}

static const char *codes_of(const char *sign)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcmp(signs[i].sign, sign) == 0)
            return signs[i].codes;
    return sign;
}

bool currency_covers(const char *sign, const char *other)
{
    const char *codes = codes_of(sign), *wanted = codes_of(other);
    return strcmp(codes, wanted) == 0 || (strchr(codes, ' ') && strstr(codes, wanted));
}

#include "ctl/init/naming.h"

#include "common/base/buffer.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

char *naming_snake_case(const char *name)
{
    CLEANUP(buffer_free) struct buffer snake = { 0 };
    ucs4_t character = 0, before = 0;
    for (const uint8_t *at = (const uint8_t *)name; (at = u8_next(&character, at)); before = character) {
        if (!uc_is_alnum(character))
            continue;
        if (snake.length && (!uc_is_alnum(before) || (uc_is_lower(before) && uc_is_upper(character))))
            buffer_add_byte(&snake, '_');
        snake.length += (size_t)u8_uctomb((uint8_t *)buffer_room(&snake, 4), uc_tolower(character), 4);
    }
    return string_copy(buffer_string(&snake));
}

/* The word's offset in `list`, which has a space before and after each word; or NOT_FOUND. */
static size_t find_word(const char *list, const char *word)
{
    CLEANUP(freep) char *spaced = string_format(" %s ", word);
    const char *found = strstr(list, spaced);
    return found ? (size_t)(found - list) : NOT_FOUND;
}

static bool has_word(const char *list, const char *word)
{
    return find_word(list, word) != NOT_FOUND;
}

/* Takes the last word off a name in snake case. */
static char *cut_word(const char *snake, size_t *length)
{
    size_t start = *length;
    while (start && snake[start - 1] != '_')
        start--;
    char *word = string_format("%.*s", (int)(*length - start), snake + start);
    *length = start ? start - 1 : 0;
    return word;
}

/* What a field's name says that it identifies, the best for a key first. */
enum identifier { OF_RECORD, OF_ARTICLE, BARCODE, OF_OTHER_THING, NO_IDENTIFIER };

static enum identifier classify(const char *field, size_t *place)
{
    static const char numbers[] =
        " sku id pid aid key ordernumber artikelnummer artikelnr artnr articlenumber "
        "articleno itemnumber itemno itemid productid productcode productnumber "
        "partnumber bestellnummer bestellnr handle code no nr num number nummer ref "
        "reference mpn zip postcode phone ";
    static const char barcodes[] = " ean ean13 gtin gtin13 gtin14 upc isbn isbn13 barcode ";
    static const char articles[] = " product article artikel art item variant offer part record ";
    /* Ignore a namespace's prefix, as in g:id. */
    const char *colon = strchr(field, '/') ? NULL : strchr(field, ':');
    CLEANUP(freep) char *snake = naming_snake_case(colon && colon[1] ? colon + 1 : field);
    size_t length = strlen(snake);
    CLEANUP(freep) char *last = cut_word(snake, &length);
    CLEANUP(freep) char *before = cut_word(snake, &length);
    *place = find_word(barcodes, last);
    if (*place != NOT_FOUND)
        return BARCODE;
    *place = find_word(numbers, last);
    if (*place == NOT_FOUND || (strcmp(last, "aid") == 0 && strcmp(before, "supplier") != 0))
        return NO_IDENTIFIER;
    if (has_word(barcodes, before))
        return BARCODE;
    if (has_word(" mpn zip postcode phone ", last))
        return OF_OTHER_THING;
    if (!*before)
        return OF_RECORD;
    return has_word(articles, before) || has_word(" sku pid aid artikelnummer artikelnr artnr ", last)
               ? OF_ARTICLE
               : OF_OTHER_THING;
}

size_t naming_identifier_rank(const char *field)
{
    enum { PLACES = 1000 };
    size_t place = 0, kind = classify(field, &place), is_nested = strchr(field, '/') != NULL;
    return kind == NO_IDENTIFIER ? NOT_FOUND : (2 * kind + is_nested) * PLACES + place;
}

bool naming_is_barcode(const char *field)
{
    return classify(field, &(size_t){ 0 }) == BARCODE;
}

bool naming_has_no_secret(const char *path)
{
    static const char usual[] =
        " api v1 v2 v3 data download downloads export exports feed feeds file files pub public latest all "
        "full "
        "list article articles catalog catalogue categories category inventory item items offer offers price "
        "prices pricelist product products stock stocks google merchant shop csv tsv txt json jsonl ndjson "
        "xml "
        "rss atom xlsx gz zst bz2 xz zip tar php ";
    CLEANUP(freep) char *snake = naming_snake_case(path);
    for (size_t length = strlen(snake); length;) {
        CLEANUP(freep) char *word = cut_word(snake, &length);
        if (!has_word(usual, word))
            return false;
    }
    return true;
}

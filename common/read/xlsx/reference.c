#include "common/read/xlsx/reference.h"

#include "common/read/feed.h"
#include "common/read/xlsx/part.h"

#include <sys/param.h>

enum { LETTERS = 26 };

size_t take_column(struct text *reference)
{
    size_t number = 0;
    while (reference->length && number <= FEED_MAX_FIELDS) {
        char letter = (char)(reference->data[0] | ('a' - 'A'));
        if (letter < 'a' || letter > 'z')
            break;
        number = number * LETTERS + (size_t)(letter - 'a' + 1);
        *reference = skip_bytes(*reference, 1);
    }
    return number - 1;
}

static bool parse_cell(struct text reference, size_t *column, size_t *row)
{
    *column = take_column(&reference);
    return *column < FEED_MAX_FIELDS && parse_index(reference, row);
}

bool parse_range(struct text reference, struct range *range)
{
    const char *colon = reference.length ? memchr(reference.data, ':', reference.length) : NULL;
    struct text first = reference, last = reference;
    if (colon) {
        first.length = (size_t)(colon - reference.data);
        last = (struct text){ colon + 1, reference.length - first.length - 1 };
    }
    size_t left, top, right, bottom;
    if (!parse_cell(first, &left, &top) || !parse_cell(last, &right, &bottom))
        return false;
    *range = (struct range){ (uint32_t)MIN(top, bottom), (uint32_t)MAX(top, bottom),
                             (uint16_t)MIN(left, right), (uint16_t)MAX(left, right) };
    return true;
}

#include "common/read/xlsx/styles.h"

#include "common/base/buffer.h"

#include <ctype.h>

enum { FORMAT_IDS = 1 << 16, MOST_PADDED_DIGITS = 64, LONGEST_FORMAT = 255 };

struct styles_reading {
    struct styles *styles;
    struct style *formats; /* by id */
    bool in_formats, in_cell_styles;
};

/* The formats that a workbook uses without defining them. From 27 to 36 and from 50 they are East Asian. */
static const struct built_in {
    uint8_t first, last, kind;
} built_ins[] = {
    { 14, 17, STYLE_DATE }, { 18, 21, STYLE_TIME }, { 22, 22, STYLE_DATE_TIME }, { 27, 31, STYLE_DATE },
    { 32, 33, STYLE_TIME }, { 34, 36, STYLE_DATE }, { 45, 45, STYLE_TIME },      { 46, 46, STYLE_DURATION },
    { 47, 47, STYLE_TIME }, { 50, 58, STYLE_DATE },
};

/* The last character of the literal, colour, locale or keyword that starts at `at`, or else `at`. */
static const char *end_of_token(const char *at)
{
    const char *end = at;
    if (*at == '"' || *at == '[')
        end = strchrnul(at + 1, *at == '"' ? '"' : ']');
    else if (strchr("\\_*", *at))
        end = at + 1;
    else if (strncasecmp(at, "General", strlen("General")) == 0)
        end = at + strlen("General") - 1;
    return *end ? end : end - 1;
}

/* Reduces a format to the symbols of its first section, in lower case, with "[" for an elapsed time. */
static void keep_symbols(char *code)
{
    char *out = code;
    for (const char *at = code; *at && *at != ';'; at++) {
        const char *end = end_of_token(at);
        if (*at == '[' ? end > at + 1 && at + 1 + strspn(at + 1, "hmsHMS") == end : end == at)
            *out++ = (char)tolower((uint8_t)*at);
        at = end;
    }
    *out = '\0';
}

/* Digits are shown from the first zero on, across separators: "00000-0000" has nine. */
static uint8_t least_digits(const char *symbols)
{
    size_t count = 0, end = strchr(symbols, '/') ? 0 : strcspn(symbols, ".e");
    for (size_t i = 0; i < end; i++)
        count += symbols[i] == '0' || (count && symbols[i] == '#');
    return count <= MOST_PADDED_DIGITS ? (uint8_t)count : 0;
}

/* NULL unless the format is that of a whole number with text between its digits. */
static char *mask_of(const char *code)
{
    CLEANUP(buffer_free) struct buffer mask = { 0 };
    size_t runs = 0;
    for (const char *at = code; *at && *at != ';'; at++) {
        const char *end = end_of_token(at);
        if (strchr(".,/%?eE", *at))
            return NULL;
        if (*at == '0' || *at == '#') {
            runs += !mask.length || mask.data[mask.length - 1] != MASK_DIGIT;
            buffer_add_byte(&mask, MASK_DIGIT);
        } else if (*at == '"' && end > at) {
            buffer_add(&mask, at + 1, (size_t)(end - at - 1));
        } else if (*at == '\\' || end == at) {
            buffer_add(&mask, end, 1);
        } else if (*at != '[') {
            /* Padding is no text, and neither is the rest of the character that it is made of. */
            while (((uint8_t)end[1] & 0xC0) == 0x80)
                end++;
        }
        at = end;
    }
    return runs > 1 && mask.length <= LONGEST_FORMAT ? string_copy(buffer_string(&mask)) : NULL;
}

static struct style style_of(char *code, struct strings *masks)
{
    CLEANUP(freep) char *mask = mask_of(code);
    keep_symbols(code);
    if (strchr(code, '['))
        return (struct style){ .kind = STYLE_DURATION };
    /* Dates have digits only as fractions of a second, so the letters in "0.0 m" are a unit. */
    if (strcspn(code, "0#?") < strcspn(code, "ymdhs")) {
        struct style style = { STYLE_NUMBER, .least_digits = least_digits(code) };
        /* Without leading zeros it is a quantity, as in "# ##0". */
        if (mask && style.least_digits > 1)
            style.mask = *APPEND(masks->items, masks->count) = TAKE(mask);
        return style;
    }
    if (strpbrk(code, "hs"))
        return (struct style){ .kind = strpbrk(code, "yd") ? STYLE_DATE_TIME : STYLE_TIME };
    return (struct style){ .kind = strpbrk(code, "ymd") ? STYLE_DATE : STYLE_NUMBER };
}

static bool on_open(void *context, const struct element *element, struct error *err)
{
    struct styles_reading *reading = context;
    reading->in_formats |= is_named(element->name, "numFmts");
    reading->in_cell_styles |= is_named(element->name, "cellXfs");
    bool defines = reading->in_formats && is_named(element->name, "numFmt");
    if (!defines && !(reading->in_cell_styles && is_named(element->name, "xf")))
        return true;
    struct text written = element_attribute(element, "numFmtId");
    size_t id = 0;
    if (written.data && !(parse_index(written, &id) && id < FORMAT_IDS))
        return fail_as_corrupt(err, "a style has the number format \"%s\"", TEXT_SHOW(written));
    CLEANUP(freep) char *code = element_string(element, "formatCode");
    if (defines)
        reading->formats[id] = style_of(code, &reading->styles->masks);
    else
        *APPEND(reading->styles->items, reading->styles->count) = reading->formats[id];
    return true;
}

static bool on_close(void *context, const char *name, struct error *err)
{
    (void)err;
    struct styles_reading *reading = context;
    reading->in_formats &= !is_named(name, "numFmts");
    reading->in_cell_styles &= !is_named(name, "cellXfs");
    return true;
}

bool styles_read(struct package *package, const char *path, struct styles *styles, struct error *err)
{
    static const struct part_handler handler = { on_open, NULL, on_close, SMALL_PART_MEBIBYTES,
                                                 .is_optional = true };
    CLEANUP(freep) struct style *formats = allocate(FORMAT_IDS, sizeof *formats);
    for (const struct built_in *range = built_ins; range < built_ins + COUNT_OF(built_ins); range++)
        for (size_t id = range->first; id <= range->last; id++)
            formats[id].kind = range->kind;
    return part_read(package, path, &handler, &(struct styles_reading){ styles, .formats = formats }, err);
}

void styles_free(struct styles *styles)
{
    free(styles->items);
    strings_free(&styles->masks);
}

#include "common/map/refine.h"

#include "common/map/list.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <sys/param.h>

struct pair {
    struct text from, to;
};

struct refinement {
    pcre2_code *pattern;
    pcre2_match_data *match;
    uint32_t group;
    struct pair *pairs; /* sorted */
    size_t pair_count;
    bool inverts; /* `map` gives a boolean word the opposite meaning, so the usual words cannot be trusted */
    struct list_writer list;
    struct list_reader items;
    struct buffer part; /* of `split`, without its escapes */
};

static int compare_ignoring_case(const void *one, const void *other)
{
    struct text a = ((const struct pair *)one)->from, b = ((const struct pair *)other)->from;
    return a.length != b.length ? (a.length > b.length) - (a.length < b.length)
           : a.length           ? strncasecmp(a.data, b.data, a.length)
                                : 0;
}

static bool is_json(const struct input_converter *input)
{
    return input->column->type_oid == OID_JSON || input->column->type_oid == OID_JSONB;
}

static bool compile(struct refinement *refinement, const struct input_converter *input, struct error *err)
{
    int code = 0;
    size_t offset = 0;
    refinement->pattern = pcre2_compile((PCRE2_SPTR)input->settings->extract, PCRE2_ZERO_TERMINATED,
                                        PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &code, &offset, NULL);
    if (!refinement->pattern) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(code, cause, sizeof cause);
        return fail(err, ERROR_CONFIG, "extract of column %s is no regular expression: %s, at byte %zu",
                    input->column->name, (char *)cause, offset + 1);
    }
    pcre2_jit_compile(refinement->pattern, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(refinement->pattern, PCRE2_INFO_CAPTURECOUNT, &refinement->group);
    refinement->group = MIN(refinement->group, 1);
    refinement->match = pcre2_match_data_create_from_pattern(refinement->pattern, NULL);
    return true;
}

static bool inverts_boolean(const char *from, const char *to)
{
    const struct codec *codec = codec_for(OID_BOOL);
    struct conversion conversion = { .typmod = -1 };
    CLEANUP(buffer_free) struct buffer both = { 0 };
    return codec->encode(&conversion, text_trim(text_of(from)), &both) == VALUE_OK &&
           codec->encode(&conversion, text_trim(text_of(to)), &both) == VALUE_OK &&
           both.data[0] != both.data[1];
}

bool refinement_attach(struct input_converter *input, struct error *err)
{
    const struct column_settings *settings = input->settings;
    if (settings->split && !input->column->element_oid && !is_json(input))
        return fail(err, ERROR_CONFIG, "column %s has split, so it must be an array, json or jsonb",
                    input->column->name);
    if (!settings->split && !settings->extract && !settings->map.count && !input->column->element_oid)
        return true;
    struct refinement *refinement = input->refinement = allocate(1, sizeof *refinement);
    for (size_t i = 0; i < settings->map.count; i += 2)
        *APPEND(refinement->pairs, refinement->pair_count) =
            (struct pair){ text_trim(text_of(settings->map.items[i])), text_of(settings->map.items[i + 1]) };
    if (refinement->pairs)
        qsort(refinement->pairs, refinement->pair_count, sizeof *refinement->pairs, compare_ignoring_case);
    bool is_boolean = input->column->type_oid == OID_BOOL || input->column->element_oid == OID_BOOL;
    for (size_t i = 0; i < settings->map.count && is_boolean; i += 2)
        refinement->inverts |= inverts_boolean(settings->map.items[i], settings->map.items[i + 1]);
    return !settings->extract || compile(refinement, input, err);
}

void refinement_free(struct refinement *refinement)
{
    if (!refinement)
        return;
    pcre2_match_data_free(refinement->match);
    pcre2_code_free(refinement->pattern);
    free(refinement->pairs);
    list_writer_free(&refinement->list);
    list_reader_free(&refinement->items);
    buffer_free(&refinement->part);
    free(refinement);
}

enum feed_shape refine_shape(const struct input_converter *input)
{
    const struct column_settings *settings = input->settings;
    return input->column->element_oid || settings->split                  ? FEED_LIST
           : is_json(input) && !settings->extract && !settings->map.count ? FEED_JSON
                                                                          : FEED_SINGLE;
}

static enum value_result refuse(struct input_converter *input, const char *reason)
{
    text_show_in(text_of(reason), input->conversion.reason, sizeof input->conversion.reason);
    return VALUE_INVALID;
}

/* Case counts only where it tells two entries apart, as in "m" and "M". */
static const struct pair *find_pair(const struct refinement *refinement, struct text text)
{
    const struct pair wanted = { .from = text_trim(text) }, *pairs = refinement->pairs,
                      *end = pairs + refinement->pair_count;
    const struct pair *first =
        bsearch(&wanted, pairs, refinement->pair_count, sizeof wanted, compare_ignoring_case);
    if (!first)
        return NULL;
    while (first > pairs && compare_ignoring_case(first - 1, &wanted) == 0)
        first--;
    const struct pair *pair = first;
    for (; pair < end && compare_ignoring_case(pair, &wanted) == 0; pair++)
        if (!wanted.from.length || memcmp(pair->from.data, wanted.from.data, wanted.from.length) == 0)
            return pair;
    return pair == first + 1 ? first : NULL;
}

static enum value_result refine_one(struct input_converter *input, struct text *text, bool *plain)
{
    const struct refinement *refinement = input->refinement;
    if (refinement->pattern && text_trim(*text).length) {
        *text = text_trim(*text);
        int found = pcre2_match(refinement->pattern, (PCRE2_SPTR)text->data, text->length, 0, 0,
                                refinement->match, NULL);
        if (found < 0)
            return refuse(input, found == PCRE2_ERROR_NOMATCH
                                     ? "does not match the pattern in `extract`"
                                     : "is too much for the pattern in `extract`; simplify it");
        const size_t *span = pcre2_get_ovector_pointer(refinement->match) + 2 * (size_t)refinement->group;
        *text = span[0] < span[1] ? (struct text){ text->data + span[0], span[1] - span[0] } : text_of("");
    }
    const struct pair *pair = refinement->pairs ? find_pair(refinement, *text) : NULL;
    if (pair) {
        *text = pair->to;
        *plain = true;
    } else if (refinement->inverts && text_trim(*text).length) {
        return refuse(input, "is not in `map`, which gives other words their opposite meaning; add it there");
    }
    return VALUE_OK;
}

static enum value_result add_item(struct input_converter *input, struct list_item item)
{
    bool plain = item.kind == ITEM_LITERAL;
    struct text written = item.text;
    enum value_result result = item.kind == ITEM_NULL ? VALUE_OK : refine_one(input, &item.text, &plain);
    /* What `map` or `extract` makes of a JSON number is text, which a JSON column needs in quotes. */
    if (item.text.data != written.data || item.text.length != written.length)
        item.kind = ITEM_STRING;
    return result == VALUE_OK ? list_add(&input->refinement->list, input, item, plain) : result;
}

/* Goes on after an ambiguous part, since a later one may hold the evidence. */
static enum value_result worse(enum value_result one, enum value_result other)
{
    return one == VALUE_INVALID || other == VALUE_OK ? one : other;
}

static enum value_result add_parts(struct input_converter *input, struct text rest, const char *split)
{
    enum value_result result = VALUE_OK;
    while (rest.length && result != VALUE_INVALID) {
        struct text part = text_unescape(text_cut(&rest, split), split, &input->refinement->part);
        if (part.length)
            result = worse(result, add_item(input, (struct list_item){ ITEM_STRING, part }));
    }
    return result;
}

static enum value_result refine_list(struct input_converter *input, struct text *text)
{
    struct refinement *refinement = input->refinement;
    const char *split = input->settings->split;
    enum value_result result = VALUE_OK;
    list_begin(&refinement->list, input);
    if (list_open(&refinement->items, *text, &input->conversion)) {
        for (struct list_item item; result != VALUE_INVALID && list_next(&refinement->items, &item);)
            result = worse(result, split && item.kind == ITEM_STRING ? add_parts(input, item.text, split)
                                                                     : add_item(input, item));
    } else if (text->length > 1 && memcmp(text->data, "[\"", 2) == 0 && text->data[text->length - 1] == ']') {
        return VALUE_INVALID; /* meant as JSON, and list_open has said what is wrong with it */
    } else if (split) {
        result = add_parts(input, *text, split);
    } else {
        if (refinement->inverts)
            return refuse(input,
                          "is not a list whose items `map` can invert; set `split`, or give a JSON array");
        /* PostgreSQL's own spelling, with or without bounds before it. */
        return text->data[text->length - 1] == '}'
                   ? VALUE_OK
                   : refuse(input, "is not a list; set `split` to what separates its items");
    }
    if (result != VALUE_OK) {
        CLEANUP(freep) char *reason = string_format("has an item that %s", input->conversion.reason);
        refuse(input, reason);
    }
    *text = list_end(&refinement->list);
    return result;
}

enum value_result refine(struct input_converter *input, struct text *text, bool *plain)
{
    if (refine_shape(input) != FEED_LIST)
        return refine_one(input, text, plain);
    *text = text_trim(*text);
    return text->length ? refine_list(input, text) : VALUE_OK;
}

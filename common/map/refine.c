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

static bool is_json(const struct mapped_column *mapped)
{
    return mapped->column->type_oid == OID_JSON || mapped->column->type_oid == OID_JSONB;
}

static bool compile(struct refinement *refinement, const struct mapped_column *mapped, struct error *err)
{
    int code = 0;
    size_t offset = 0;
    refinement->pattern = pcre2_compile((PCRE2_SPTR)mapped->settings->extract, PCRE2_ZERO_TERMINATED,
                                        PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &code, &offset, NULL);
    if (!refinement->pattern) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(code, cause, sizeof cause);
        return fail(err, ERROR_CONFIG, "extract of column %s is no regular expression: %s, at byte %zu",
                    mapped->column->name, (char *)cause, offset + 1);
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

bool refinement_attach(struct mapped_column *mapped, struct error *err)
{
    const struct column_settings *settings = mapped->settings;
    if (settings->split && !mapped->column->element_oid && !is_json(mapped))
        return fail(err, ERROR_CONFIG, "column %s has split, so it must be an array, json or jsonb",
                    mapped->column->name);
    if (!settings->split && !settings->extract && !settings->map.count && !mapped->column->element_oid)
        return true;
    struct refinement *refinement = mapped->refinement = allocate(1, sizeof *refinement);
    for (size_t i = 0; i < settings->map.count; i += 2)
        *APPEND(refinement->pairs, refinement->pair_count) =
            (struct pair){ text_trim(text_of(settings->map.items[i])), text_of(settings->map.items[i + 1]) };
    if (refinement->pairs)
        qsort(refinement->pairs, refinement->pair_count, sizeof *refinement->pairs, compare_ignoring_case);
    bool is_boolean = mapped->column->type_oid == OID_BOOL || mapped->column->element_oid == OID_BOOL;
    for (size_t i = 0; i < settings->map.count && is_boolean; i += 2)
        refinement->inverts |= inverts_boolean(settings->map.items[i], settings->map.items[i + 1]);
    return !settings->extract || compile(refinement, mapped, err);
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

enum feed_shape refine_shape(const struct mapped_column *mapped)
{
    const struct column_settings *settings = mapped->settings;
    return mapped->column->element_oid || settings->split                  ? FEED_LIST
           : is_json(mapped) && !settings->extract && !settings->map.count ? FEED_JSON
                                                                           : FEED_SINGLE;
}

static enum value_result refuse(struct mapped_column *mapped, const char *reason)
{
    text_show_in(text_of(reason), mapped->conversion.reason, sizeof mapped->conversion.reason);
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

static enum value_result refine_one(struct mapped_column *mapped, struct text *text, bool *plain)
{
    const struct refinement *refinement = mapped->refinement;
    if (refinement->pattern && text_trim(*text).length) {
        *text = text_trim(*text);
        int found = pcre2_match(refinement->pattern, (PCRE2_SPTR)text->data, text->length, 0, 0,
                                refinement->match, NULL);
        if (found < 0)
            return refuse(mapped, found == PCRE2_ERROR_NOMATCH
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
        return refuse(mapped,
                      "is not in `map`, which gives other words their opposite meaning; add it there");
    }
    return VALUE_OK;
}

static enum value_result add_item(struct mapped_column *mapped, struct list_item item)
{
    bool plain = item.kind == ITEM_LITERAL;
    struct text written = item.text;
    enum value_result result = item.kind == ITEM_NULL ? VALUE_OK : refine_one(mapped, &item.text, &plain);
    /* What `map` or `extract` makes of a JSON number is text, which a JSON column needs in quotes. */
    if (item.text.data != written.data || item.text.length != written.length)
        item.kind = ITEM_STRING;
    return result == VALUE_OK ? list_add(&mapped->refinement->list, mapped, item, plain) : result;
}

/* Goes on after an ambiguous part, since a later one may hold the evidence. */
static enum value_result worse(enum value_result one, enum value_result other)
{
    return one == VALUE_INVALID || other == VALUE_OK ? one : other;
}

static enum value_result add_parts(struct mapped_column *mapped, struct text rest, const char *split)
{
    enum value_result result = VALUE_OK;
    while (rest.length && result != VALUE_INVALID) {
        struct text part = text_unescape(text_cut(&rest, split), split, &mapped->refinement->part);
        if (part.length)
            result = worse(result, add_item(mapped, (struct list_item){ ITEM_STRING, part }));
    }
    return result;
}

static enum value_result refine_list(struct mapped_column *mapped, struct text *text)
{
    struct refinement *refinement = mapped->refinement;
    const char *split = mapped->settings->split;
    enum value_result result = VALUE_OK;
    list_begin(&refinement->list, mapped);
    if (list_open(&refinement->items, *text, &mapped->conversion)) {
        for (struct list_item item; result != VALUE_INVALID && list_next(&refinement->items, &item);)
            result = worse(result, split && item.kind == ITEM_STRING ? add_parts(mapped, item.text, split)
                                                                     : add_item(mapped, item));
    } else if (text->length > 1 && memcmp(text->data, "[\"", 2) == 0 && text->data[text->length - 1] == ']') {
        return VALUE_INVALID; /* meant as JSON, and list_open has said what is wrong with it */
    } else if (split) {
        result = add_parts(mapped, *text, split);
    } else {
        if (refinement->inverts)
            return refuse(mapped,
                          "is not a list whose items `map` can invert; set `split`, or give a JSON array");
        /* PostgreSQL's own spelling, with or without bounds before it. */
        return text->data[text->length - 1] == '}'
                   ? VALUE_OK
                   : refuse(mapped, "is not a list; set `split` to what separates its items");
    }
    if (result != VALUE_OK) {
        CLEANUP(freep) char *reason = string_format("has an item that %s", mapped->conversion.reason);
        refuse(mapped, reason);
    }
    *text = list_end(&refinement->list);
    return result;
}

enum value_result refine(struct mapped_column *mapped, struct text *text, bool *plain)
{
    if (refine_shape(mapped) != FEED_LIST)
        return refine_one(mapped, text, plain);
    *text = text_trim(*text);
    return text->length ? refine_list(mapped, text) : VALUE_OK;
}

#include "common/read/tree/selector.h"

#include "common/read/scan.h"

#define AND " and "

static struct text unquoted(struct text text)
{
    text = text_trim(text);
    if (text.length >= 2 && strchr("'\"", text.data[0]) && text.data[text.length - 1] == text.data[0])
        return (struct text){ text.data + 1, text.length - 2 };
    return text;
}

static bool parse_predicate(struct step *step, const struct paths *paths, const char *start, const char *end)
{
    if (step->predicate_count == STEP_MOST_PREDICATES)
        return false;
    struct predicate *predicate = &step->predicates[step->predicate_count++];
    const char *sign = memchr(start, '=', (size_t)(end - start));
    if (!sign) {
        bool is_number = start + strspn(start, "0123456789") == end;
        predicate->position = is_number ? strtoul(start, NULL, 10) : 0;
        return predicate->position > 0;
    }
    struct text name = text_trim(text_between(start, sign));
    struct text value = text_trim(text_between(sign + 1, end));
    /* Only after a quoted value is "and" no part of it, as in [@name=Black and white]. */
    const char *quote = value.length && strchr("'\"", value.data[0])
                            ? memchr(value.data + 1, value.data[0], value.length - 1)
                            : NULL;
    bool has_more = quote && strncmp(quote + 1, AND, strlen(AND)) == 0;
    if (has_more)
        value.length = (size_t)(quote + 1 - value.data);
    predicate->tested = paths_find(paths, step->path, name);
    predicate->equals = unquoted(value);
    return predicate->tested && (!has_more || parse_predicate(step, paths, quote + 1 + strlen(AND), end));
}

/* The bracket that ends the predicate, so that a value may itself hold brackets and slashes. */
static const char *find_closing(const char *at)
{
    for (int depth = 0; *at; at++) {
        depth += (*at == '[') - (*at == ']');
        if (*at == ']' && (!at[1] || at[1] == '/' || (at[1] == '[' && depth <= 0)))
            return at;
    }
    return NULL;
}

bool selector_parse(struct selector *selector, const struct paths *paths, const struct path *from,
                    const char *text)
{
    for (const char *at = text;; at++) {
        struct text name = { at, strcspn(at, "/[") };
        struct step *step = APPEND(selector->steps, selector->count);
        from = step->path = paths_find(paths, from, name);
        if (!from)
            return false;
        at += name.length;
        while (*at == '[') {
            const char *end = find_closing(at);
            if (!end || !parse_predicate(step, paths, at + 1, end))
                return false;
            at = end + 1;
        }
        if (!*at)
            return true;
    }
}

void selector_lead_to(struct selector *selector, const struct path *from, struct path *to)
{
    if (to == from)
        return;
    selector_lead_to(selector, from, to->parent);
    APPEND(selector->steps, selector->count)->path = to;
}

void selector_want(const struct selector *selector)
{
    for (size_t i = 0; i < selector->count; i++) {
        for (size_t j = 0; j < selector->steps[i].predicate_count; j++)
            if (selector->steps[i].predicates[j].tested)
                path_want(selector->steps[i].predicates[j].tested);
        if (i + 1 == selector->count)
            path_want(selector->steps[i].path);
    }
}

struct match_search {
    const struct tape *tape;
    const struct step *end;
    struct matches *matches;
};

static void add_match(struct matches *matches, const struct item *item)
{
    if (matches->count == matches->capacity) {
        matches->capacity = 2 * matches->capacity + 16;
        matches->items = reallocate(matches->items, matches->capacity, sizeof *matches->items);
    }
    matches->items[matches->count++] = item;
}

static bool meets_test(const struct tape *tape, const struct predicate *predicate, const struct item *item)
{
    EACH_CHILD (child, item) {
        if (child->path != predicate->tested || !item_is_plain(child))
            continue;
        struct text text = item_text(tape, child);
        if (text.data && is_same_text(text, predicate->equals))
            return true;
    }
    return false;
}

static void descend(const struct match_search *search, const struct step *step, const struct item *parent);

/* `reached` counts, for each predicate, the values that have come as far as it. */
static void consider(const struct match_search *search, const struct step *step, const struct item *item,
                     size_t *reached)
{
    for (size_t i = 0; i < step->predicate_count; i++) {
        const struct predicate *predicate = &step->predicates[i];
        if (predicate->tested ? !meets_test(search->tape, predicate, item)
                              : ++reached[i] != predicate->position)
            return;
    }
    descend(search, step + 1, item);
}

static void descend(const struct match_search *search, const struct step *step, const struct item *parent)
{
    if (step == search->end) {
        add_match(search->matches, parent);
        return;
    }
    if (parent->kind == ITEM_LIST) {
        EACH_CHILD (member, parent)
            descend(search, step, member);
        return;
    }
    size_t reached[STEP_MOST_PREDICATES] = { 0 };
    EACH_CHILD (child, parent) {
        if (child->path != step->path)
            continue;
        if (child->kind == ITEM_LIST && step->predicate_count) {
            EACH_CHILD (member, child)
                consider(search, step, member, reached);
        } else {
            search->matches->through_list |= child->kind == ITEM_LIST && step + 1 < search->end;
            consider(search, step, child, reached);
        }
    }
}

void selector_match(const struct selector *selector, const struct tape *tape, struct matches *matches)
{
    matches->count = 0;
    matches->through_list = false;
    if (selector->count)
        descend(&(struct match_search){ tape, selector->steps + selector->count, matches }, selector->steps,
                tape->items);
}

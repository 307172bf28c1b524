#include "common/feed/tree/selector.h"

#include "common/feed/tree/render.h"

static struct text unquoted(struct text text)
{
    text = text_trim(text);
    if (text.length >= 2 && strchr("'\"", text.data[0]) && text.data[text.length - 1] == text.data[0])
        return (struct text){ text.data + 1, text.length - 2 };
    return text;
}

static bool parse_condition(struct step *step, const struct paths *paths, const char *start, const char *end)
{
    const char *sign = memchr(start, '=', (size_t)(end - start));
    if (!sign) {
        bool is_number = start + strspn(start, "0123456789") == end;
        step->position = is_number ? strtoul(start, NULL, 10) : 0;
        return step->position > 0;
    }
    step->tested = paths_find(paths, step->path, text_trim((struct text){ start, (size_t)(sign - start) }));
    step->equals = unquoted((struct text){ sign + 1, (size_t)(end - sign - 1) });
    return step->tested != NULL;
}

/* The bracket that ends the step, so that a value may itself hold brackets and slashes. */
static const char *find_closing(const char *at)
{
    while ((at = strchr(at + 1, ']')) && at[1] && at[1] != '/')
        continue;
    return at;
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
        if (*at == '[') {
            const char *end = find_closing(at);
            if (!end || !parse_condition(step, paths, at + 1, end))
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
        if (selector->steps[i].tested)
            path_want(selector->steps[i].tested);
        if (i + 1 == selector->count)
            path_want(selector->steps[i].path);
    }
}

struct search {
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

static bool meets_test(const struct tape *tape, const struct step *step, const struct item *item)
{
    EACH_CHILD (child, item) {
        if (child->path != step->tested || child->kind == ITEM_NULL || !item_is_plain(child))
            continue;
        struct text text = item_text(tape, child);
        if (text.length == step->equals.length && memcmp(text.data, step->equals.data, text.length) == 0)
            return true;
    }
    return false;
}

static void descend(const struct search *search, const struct step *step, const struct item *parent);

static void consider(const struct search *search, const struct step *step, const struct item *item,
                     size_t position)
{
    if ((!step->position || step->position == position) &&
        (!step->tested || meets_test(search->tape, step, item)))
        descend(search, step + 1, item);
}

static void descend(const struct search *search, const struct step *step, const struct item *parent)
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
    size_t position = 0;
    bool chooses = step->position || step->tested;
    EACH_CHILD (child, parent) {
        if (child->path != step->path)
            continue;
        if (child->kind == ITEM_LIST && chooses) {
            EACH_CHILD (member, child)
                consider(search, step, member, ++position);
        } else {
            search->matches->through_list |= child->kind == ITEM_LIST && step + 1 < search->end;
            consider(search, step, child, ++position);
        }
    }
}

void selector_match(const struct selector *selector, const struct tape *tape, struct matches *matches)
{
    matches->count = 0;
    matches->through_list = false;
    if (selector->count)
        descend(&(struct search){ tape, selector->steps + selector->count, matches }, selector->steps,
                tape->items);
}

#include "common/read/tree/render.h"

#include "common/base/json.h"

#include <yajl/yajl_parse.h>

static void add(struct buffer *out, const char *string)
{
    buffer_add_text(out, text_of(string));
}

static void add_escaped(struct buffer *out, struct text text, bool in_quotes)
{
    for (const char *at = text.data; at < text.data + text.length; at++) {
        if (*at == '&' || *at == '<' || *at == '>')
            add(out, *at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;");
        else if (*at == '"' && in_quotes)
            add(out, "&quot;");
        else
            buffer_add(out, at, 1);
    }
}

static void add_element(const struct tape *tape, const struct item *element, struct buffer *out);
static void render_json(const struct tape *tape, const struct item *item, struct buffer *out);

static void add_content(const struct tape *tape, const struct item *element, struct buffer *out)
{
    add_escaped(out, tape_text(tape, element), false);
    EACH_CHILD (child, element) {
        if (child->kind == ITEM_TAIL)
            add_escaped(out, tape_text(tape, child), false);
        else if (child->kind == ITEM_ELEMENT)
            add_element(tape, child, out);
    }
}

static void add_element(const struct tape *tape, const struct item *element, struct buffer *out)
{
    buffer_printf(out, "<%s", path_written_name(element->path).data);
    EACH_CHILD (child, element) {
        if (child->kind != ITEM_ATTRIBUTE)
            break;
        buffer_printf(out, " %s=\"", child->path->name.data + 1);
        add_escaped(out, tape_text(tape, child), true);
        add(out, "\"");
    }
    if (!element->length && item_is_plain(element)) {
        add(out, "/>");
    } else if (out->length <= FEED_MAX_RECORD_BYTES) {
        add(out, ">");
        add_content(tape, element, out);
        buffer_printf(out, "</%s>", path_written_name(element->path).data);
    }
}

/* The item's text, or its content as markup where it mixes text and elements. Nothing if it has no text. */
static void add_own_text(const struct tape *tape, const struct item *item, bool as_json, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer markup = { 0 };
    struct text text = item_text(tape, item);
    if (!item_is_plain(item)) {
        if (!item_has_text(tape, item))
            return;
        add_content(tape, item, &markup);
        text = text_trim(buffer_text(&markup));
    }
    if (as_json)
        json_quote(text, out);
    else
        buffer_add_text(out, text);
}

static void add_key(struct buffer *out, struct text name)
{
    if (out->data[out->length - 1] != '{')
        add(out, ",");
    json_quote(name, out);
    add(out, ":");
}

static void add_repeats(const struct tape *tape, const struct item *item, struct buffer *out)
{
    for (add(out, "["); item->to_repeat; item += item->to_repeat) {
        render_json(tape, item, out);
        add(out, ",");
    }
    render_json(tape, item, out);
    add(out, "]");
}

static void add_object(const struct tape *tape, const struct item *item, struct buffer *out)
{
    bool with_text = item_has_text(tape, item);
    add(out, "{");
    EACH_CHILD (child, item) {
        if (child->kind == ITEM_TAIL || child->is_repeat || (with_text && child->kind == ITEM_ELEMENT))
            continue;
        add_key(out, child->path->name);
        (child->to_repeat ? add_repeats : render_json)(tape, child, out);
    }
    if (with_text) {
        add_key(out, text_of("#text"));
        add_own_text(tape, item, true, out);
    }
    add(out, "}");
}

static void add_list(const struct tape *tape, const struct item *list, struct buffer *out)
{
    add(out, "[");
    EACH_CHILD (member, list) {
        buffer_add(out, ",", member > list + 1);
        render_json(tape, member, out);
    }
    add(out, "]");
}

static void render_json(const struct tape *tape, const struct item *item, struct buffer *out)
{
    if (item_is_null(item))
        add(out, "null");
    else if (item->kind == ITEM_LIST)
        add_list(tape, item, out);
    else if (item->kind == ITEM_OBJECT || item->size > 1)
        add_object(tape, item, out);
    else if (item->kind == ITEM_NUMBER || item->kind == ITEM_BOOLEAN)
        buffer_add_text(out, tape_text(tape, item));
    else
        json_quote(item_text(tape, item), out);
}

/* Writes text; markup where an element mixes text and elements; and JSON for any other subtree. */
static void render_text(const struct tape *tape, const struct item *item, struct buffer *out)
{
    if (item_is_plain(item) || item_has_text(tape, item))
        add_own_text(tape, item, false, out);
    else
        render_json(tape, item, out);
}

/* As render_json, but an element with text loses its attributes. */
static void render_member(const struct tape *tape, const struct item *item, struct buffer *out)
{
    if (item->kind == ITEM_ELEMENT && item_has_text(tape, item))
        add_own_text(tape, item, true, out);
    else
        render_json(tape, item, out);
}

static bool is_json_document(struct text text)
{
    if (!text.length || (text.data[0] != '{' && text.data[0] != '['))
        return false;
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    bool valid = yajl_parse(parser, (const uint8_t *)text.data, text.length) == yajl_status_ok &&
                 yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    return valid;
}

void render_record_text(const struct tape *tape, enum feed_shape shape, struct buffer *out)
{
    const struct item *record = tape->items;
    if (shape == FEED_SINGLE ||
        (shape == FEED_JSON && item_is_plain(record) && is_json_document(item_text(tape, record)))) {
        add_own_text(tape, record, false, out);
    } else if (item_has_text(tape, record)) {
        buffer_add(out, "[", shape == FEED_LIST);
        add_own_text(tape, record, true, out);
        buffer_add(out, "]", shape == FEED_LIST);
    }
}

/* As render_json, but text that is a JSON object or array stays as it is. */
static void render_document(const struct tape *tape, const struct item *item, struct buffer *out)
{
    if (item->size == 1 && is_json_document(text_trim(tape_text(tape, item))))
        buffer_add_text(out, item_text(tape, item));
    else
        render_json(tape, item, out);
}

/* Whether the element only wraps a list, as in <tags><tag>a</tag><tag>b</tag></tags>. */
static bool wraps_list(const struct tape *tape, const struct item *item)
{
    const struct path *member = NULL;
    EACH_CHILD (child, item) {
        if (child->kind != ITEM_ELEMENT)
            continue;
        if (member && child->path != member)
            return false;
        member = child->path;
    }
    return member && !item_has_text(tape, item);
}

static void render_array(const struct tape *tape, const struct matches *matches, enum feed_shape shape,
                         struct buffer *out)
{
    size_t start = out->length;
    for (size_t i = 0; i < matches->count; i++) {
        const struct item *match = matches->items[i];
        bool is_spread = shape == FEED_LIST && (match->kind == ITEM_LIST || wraps_list(tape, match));
        for (const struct item *item = match + is_spread; item < match + match->size; item += item->size) {
            if (is_spread && item->kind > ITEM_ELEMENT)
                continue;
            buffer_add_byte(out, out->length == start ? '[' : ',');
            (shape == FEED_LIST ? render_member : render_json)(tape, item, out);
        }
    }
    buffer_add_text(out, text_of(out->length == start ? "[]" : "]"));
}

static bool is_blank(const struct tape *tape, const struct item *item)
{
    return item_is_null(item) ||
           (item->kind >= ITEM_ELEMENT && item->size == 1 && !item_text(tape, item).length);
}

bool fields_render(struct tape *tape, const struct matches *matches, enum feed_shape shape, const char *name,
                   struct buffer *out)
{
    bool is_one = matches->count == 1 && !matches->through_list;
    if (is_one && is_blank(tape, matches->items[0]))
        return false;
    if (shape == FEED_SINGLE && matches->count > 1)
        problem_note(
            tape->problem,
            "\"%s\" has %zu values; choose one with [1] after the name that repeats, or use an array "
            "or jsonb column",
            name, matches->count);
    if (shape == FEED_SINGLE && matches->count == 1) {
        render_text(tape, matches->items[0], out);
        return matches->items[0]->kind == ITEM_NUMBER;
    }
    if (shape == FEED_JSON && is_one)
        render_document(tape, matches->items[0], out);
    else
        render_array(tape, matches, shape, out);
    return false;
}

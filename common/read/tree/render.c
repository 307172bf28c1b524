#include "common/read/tree/render.h"

#include <yajl/yajl_parse.h>

static void add(struct buffer *out, const char *string)
{
    buffer_add_text(out, text_of(string));
}

/* Bytes that are not UTF-8 pass, so that the check of the values finds them. */
static void add_quoted(struct buffer *out, struct text text)
{
    add(out, "\"");
    size_t done = 0;
    for (size_t at = 0; at < text.length; at++) {
        uint8_t byte = (uint8_t)text.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_add(out, text.data + done, at - done);
        buffer_printf(out, byte < ' ' ? "\\u%04x" : "\\%c", byte);
        done = at + 1;
    }
    buffer_add(out, text.data + done, text.length - done);
    add(out, "\"");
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

bool item_is_plain(const struct item *item)
{
    EACH_CHILD (child, item)
        if (child->kind != ITEM_ATTRIBUTE)
            return false;
    return item->kind != ITEM_OBJECT && item->kind != ITEM_LIST;
}

bool item_has_text(const struct tape *tape, const struct item *item)
{
    EACH_CHILD (child, item)
        if (child->kind == ITEM_TAIL && item_text(tape, child).length)
            return true;
    return item_text(tape, item).length > 0;
}

static void add_element(const struct tape *tape, const struct item *element, struct buffer *out);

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

static void add_own_text(const struct tape *tape, const struct item *item, struct buffer *out,
                         void (*write)(struct buffer *, struct text))
{
    CLEANUP(buffer_free) struct buffer markup = { 0 };
    if (item_is_plain(item)) {
        write(out, item_text(tape, item));
    } else if (item_has_text(tape, item)) {
        add_content(tape, item, &markup);
        write(out, text_trim(buffer_text(&markup)));
    }
}

static void render_own_text(const struct tape *tape, const struct item *item, struct buffer *out)
{
    add_own_text(tape, item, out, buffer_add_text);
}

static void add_key(struct buffer *out, struct text name)
{
    if (out->data[out->length - 1] != '{')
        add(out, ",");
    add_quoted(out, name);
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
        add_own_text(tape, item, out, add_quoted);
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

void render_json(const struct tape *tape, const struct item *item, struct buffer *out)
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
        add_quoted(out, item_text(tape, item));
}

void render_text(const struct tape *tape, const struct item *item, struct buffer *out)
{
    if (item_is_plain(item) || item_has_text(tape, item))
        render_own_text(tape, item, out);
    else
        render_json(tape, item, out);
}

void render_member(const struct tape *tape, const struct item *item, struct buffer *out)
{
    if (item->kind == ITEM_ELEMENT && item_has_text(tape, item))
        add_own_text(tape, item, out, add_quoted);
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
        render_own_text(tape, record, out);
    } else if (item_has_text(tape, record)) {
        buffer_add(out, "[", shape == FEED_LIST);
        add_own_text(tape, record, out, add_quoted);
        buffer_add(out, "]", shape == FEED_LIST);
    }
}

void render_document(const struct tape *tape, const struct item *item, struct buffer *out)
{
    if (item->size == 1 && is_json_document(text_trim(tape_text(tape, item))))
        buffer_add_text(out, item_text(tape, item));
    else
        render_json(tape, item, out);
}

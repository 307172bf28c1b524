/* Writes items of a tape as text or as JSON. */
#pragma once

#include "common/read/tree/tape.h"

/* Whether its text is all there is to it, attributes aside. */
bool item_is_plain(const struct item *item);

/* Whether there is more than blanks directly in it. */
bool item_has_text(const struct tape *tape, const struct item *item);

/* Of a plain item. Absent for null. */
static inline struct text item_text(const struct tape *tape, const struct item *item)
{
    if (item_is_null(item))
        return (struct text){ 0 };
    struct text text = tape_text(tape, item);
    return item->kind >= ITEM_ELEMENT ? text_trim(text) : text;
}

/* Text, markup where an element mixes text and elements, and JSON for any other subtree. */
void render_text(const struct tape *tape, const struct item *item, struct buffer *out);

/* The record's own text without the elements that merely stand in it. */
void render_record_text(const struct tape *tape, enum feed_shape shape, struct buffer *out);

void render_json(const struct tape *tape, const struct item *item, struct buffer *out);

/* As JSON, but an element with text loses its attributes. */
void render_member(const struct tape *tape, const struct item *item, struct buffer *out);

/* As JSON, but text that is a JSON object or array stays as it is. */
void render_document(const struct tape *tape, const struct item *item, struct buffer *out);

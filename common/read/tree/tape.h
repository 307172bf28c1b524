/*
 * The wanted parts of one record, as a flat array of items in the order of the document. That takes no
 * allocation for each value, and is reused for the next record.
 *
 * Item 0 is the record. Each item is followed by all that it contains, and its `size` counts those and
 * itself. So its first child is at `item + 1`, and its next sibling at `item + item->size`. If all is
 * wanted, {"a": [1, 2], "b": 3} gives:
 *
 *   kind   OBJECT  LIST  NUMBER  NUMBER  NUMBER
 *   path   /       /a    /a      /a      /b
 *   size   5       3     1       1       1
 *
 * Text is kept in `bytes`, by offset because that buffer moves. The walk owns the tape.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/read/tree/paths.h"

enum { TAPE_MOST_ITEMS = 1 << 18 };

enum item_kind {
    ITEM_STRING,
    ITEM_NUMBER,
    ITEM_BOOLEAN,
    ITEM_NULL,
    ITEM_OBJECT,
    ITEM_LIST,
    ITEM_ELEMENT,   /* its own text is what precedes its first child element */
    ITEM_ATTRIBUTE, /* these come first in their element */
    ITEM_TAIL,      /* text after a child element; it has no path */
};

struct item {
    const struct path *path;
    uint32_t start, length; /* of its text */
    uint32_t size;          /* in items, with itself and all within it */
    uint32_t to_repeat;     /* the distance to its next sibling of the same name, or 0 */
    enum item_kind kind;
    bool is_repeat; /* an earlier sibling has the same name */
    bool is_nil;    /* an element that xsi:nil makes null */
};

struct tape {
    struct item *items; /* room for TAPE_MOST_ITEMS, of which only the pages in use take memory */
    uint32_t count;
    struct buffer bytes;
    uint64_t record, line;       /* the record's serial number and its line, both from 1 */
    char problem[PROBLEM_BYTES]; /* or empty */
};

#define EACH_CHILD(child, parent) \
    for (const struct item *child = (parent) + 1; child < (parent) + (parent)->size; child += child->size)

static inline bool item_is_null(const struct item *item)
{
    return item->kind == ITEM_NULL || item->is_nil;
}

static inline struct text tape_text(const struct tape *tape, const struct item *item)
{
    return (struct text){ tape->bytes.data + item->start, item->length };
}

/* The value of a plain item, trimmed if it comes from XML. Absent for null. */
static inline struct text item_text(const struct tape *tape, const struct item *item)
{
    if (item_is_null(item))
        return (struct text){ 0 };
    struct text text = tape_text(tape, item);
    return item->kind >= ITEM_ELEMENT ? text_trim(text) : text;
}

/* Whether it is a single value: no object, no list, and no element with child elements. */
static inline bool item_is_plain(const struct item *item)
{
    EACH_CHILD (child, item)
        if (child->kind != ITEM_ATTRIBUTE)
            return false;
    return item->kind != ITEM_OBJECT && item->kind != ITEM_LIST;
}

/* Whether it has text other than blanks directly in it, between its child elements too. */
static inline bool item_has_text(const struct tape *tape, const struct item *item)
{
    EACH_CHILD (child, item)
        if (child->kind == ITEM_TAIL && item_text(tape, child).length)
            return true;
    return item_text(tape, item).length > 0;
}

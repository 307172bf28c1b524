/* Splits a plain JSON message into its objects, and tells which of the resource's fields each one has. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/list.h"

enum { MESSAGE_MAX_BYTES = 8 << 20, MESSAGE_MAX_OBJECTS = 500000 };

struct object {
    const char *data; /* within its message */
    uint64_t shape;   /* the same for objects with the same fields */
    uint32_t length;
    uint32_t place; /* in its message, from 1 */
};

/* A zeroed one is empty and ready. */
struct objects {
    struct object *items;
    size_t count;
};

static inline struct text object_text(const struct objects *objects, size_t place)
{
    return (struct text){ objects->items[place].data, objects->items[place].length };
}

void objects_free(struct objects *objects);

struct message_splitter;

/* `wanted` has folded names. With none, every field at the top counts. */
struct message_splitter *message_splitter_new(const struct strings *wanted);
void message_splitter_free(struct message_splitter *splitter);

/* Adds all of its objects, or none. They borrow the message. */
MUST_CHECK bool message_split(struct message_splitter *splitter, struct text message, struct objects *objects,
                              struct error *err);

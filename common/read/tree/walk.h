/*
 * Follows a parser through a document: notes every path, and puts each record on the tape and delivers it.
 *
 * The caller fills in its part of `struct walk` and calls walk_start. The parser then reports each value:
 * walk_name unless it is in a list, and then either walk_value, or walk_open, the content and walk_close.
 * The caller ends with walk_end and walk_free. After a failure, `state` is FEED_FAILED and `err` says why.
 */
#pragma once

#include "common/read/tree/tape.h"

#define KEY_FIELD "#key"

/* An object, list or element that is open. */
struct frame {
    struct path *path;
    struct path **guess; /* where the likely path of its next child is noted */
    struct item *item;   /* on the tape; NULL if it is not put there */
    struct item *text;   /* where its text goes on; NULL after a child element */
    uint64_t serial;     /* tells it from other values at the same path */
    step_set steps;      /* of the pattern, for its children */
    uint32_t inner;      /* the number of the inner record that it is or is in, from 1; or 0 */
    enum item_kind kind;
};

/* The name of an object's member that matched the pattern. It becomes the record's KEY_FIELD. */
struct member_name {
    struct buffer text;
    const char *fault; /* the cause to reject a record that imports it, or NULL */
};

struct walk {
    /* Set by the caller. */
    struct paths *paths;
    const struct path *records; /* NULL: only discover paths */
    bool takes_document;        /* all of it is one record, of which item 0 is the document */
    uint64_t enough_bytes;      /* 0: to the end */
    enum feed_next (*deliver)(void *context, struct tape *tape, struct error *err);
    void *context;
    struct error *err;

    /* Set by the parser. */
    uint64_t (*line)(void *parser);
    void *parser;
    bool defers_delivery; /* it calls walk_deliver itself */

    /* The walk's own. */
    enum feed_next state;
    bool is_oversized; /* that is why it failed */
    struct tape tape;
    struct path *named; /* of the value to come */
    step_set named_steps;
    struct member_name keys[TREE_MOST_DEPTH + 1]; /* the last name in each frame that matched the pattern */
    struct inner *inners;                         /* within the current record */
    size_t inner_count;
    uint64_t inner_total; /* values at the records' path that were within another */
    enum item_kind root_kind;
    uint64_t root_count;                                     /* of the values that are in no other */
    struct frame *top, *record, frames[TREE_MOST_DEPTH + 1]; /* `record` is NULL between records */
    uint64_t serial, bytes;
    /* For walk_advance. `progress` grows with each record, and with each value outside the records. */
    uint64_t progress, checked_progress, stalled_bytes;
};

/* Call it with the caller's part set and the rest zeroed. */
void walk_start(struct walk *walk);
/* Call it when the parser has come to the end. */
void walk_end(struct walk *walk);
void walk_free(struct walk *walk);

/* These and the functions below return false if the parser must stop; `state` then tells why. */
bool walk_name(struct walk *walk, struct text name);
bool walk_open(struct walk *walk, enum item_kind kind);
bool walk_text(struct walk *walk, struct text text);
bool walk_close(struct walk *walk);
bool walk_value(struct walk *walk, enum item_kind kind, struct text text);

/* Rejects the current record, saying "PATH has CAUSE", unless the import ignores the value at `path`. */
void walk_reject(struct walk *walk, const struct path *path, const char *cause);

/* Closes whatever is open, and hands over what there is of the record. */
bool walk_deliver(struct walk *walk);

/*
 * Call it after giving the parser `bytes` more. It fails if too many have passed without a record's end,
 * since the parser would buffer an endless token. It also ends the walk at `enough_bytes`.
 */
bool walk_advance(struct walk *walk, size_t bytes);

/* Fails the feed, naming the line. */
bool walk_fail(struct walk *walk, const char *format, ...) PRINTF(2, 3);
bool walk_fail_on_size(struct walk *walk);

/* The path of the value to come. */
static inline struct path *walk_place(const struct walk *walk)
{
    return walk->top->kind == ITEM_LIST ? walk->top->path : walk->named;
}

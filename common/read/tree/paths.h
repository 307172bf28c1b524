/*
 * The paths that occur in a document, such as /shop/item/price, and what was seen at each. All values at one
 * path share one `struct path`, and a list has the same path as its members, so memory does not grow with
 * the feed. `struct paths` owns them, and they do not move.
 *
 * If `records` is a pattern (pattern.h), all places that match it share one path, called the merged path.
 * The rest of the code then sees records at a single path, as without a pattern.
 */
#pragma once

#include "common/read/tree/pattern.h"

enum { PATHS_MOST = FEED_MAX_FIELDS, PATH_MOST_BYTES = 1024, TREE_MOST_DEPTH = 64 };

struct path {
    struct text name; /* the end of `full` */
    /*
     * The first child and the next sibling when it was last met. Records are alike, so these save a lookup.
     */
    struct path *first, *follower;
    uint64_t holder; /* the serial number of the object or element that it was last met in */
    uint64_t count;  /* of its values in this pass */

    bool is_kept;  /* it goes on the tape, if only as the way to something else */
    bool is_whole; /* its text and all within it go on the tape too */
    /* While `record` equals the tape's: its latest item on that tape, and whether that is its only one. */
    bool is_alone;
    uint32_t item;
    uint64_t record;

    bool is_list; /* a JSON array, or an element that was repeated */
    bool has_values, has_text, has_elements, has_objects;
    bool equals_key, differs_from_key; /* compared with the record's name, at least once each */
    bool holds_merged;                 /* something directly within it matches the pattern */
    bool is_nameable;                  /* `full` is UTF-8 */
    struct path *parent;
    size_t index, length;
    char full[]; /* "/rss/channel"; the document's own is "" */
};

struct paths {
    struct path **all; /* the document first, and parents before their children */
    size_t count;
    struct path **slots; /* a hash table, by parent and name */
    struct pattern pattern;
    struct path *merged; /* stands for all places that match the pattern; NULL without one */
    bool is_full;        /* a path was refused for lack of room */
};

void paths_init(struct paths *paths);
void paths_free(struct paths *paths);

/* Makes all places that match `pattern`, which it copies, share one path. Call it before paths_enter. */
MUST_CHECK bool paths_merge(struct paths *paths, const char *pattern, struct error *err);

/* The child of that name, which is added if it is new. NULL, with an error, past a limit. */
MUST_CHECK struct path *paths_enter(struct paths *paths, struct path *parent, struct text name,
                                    struct error *err);

struct path *paths_find_exact(const struct paths *paths, const struct path *parent, struct text name);

/* By its exact name, else the only one that differs in case alone, else NULL. */
struct path *paths_find(const struct paths *paths, const struct path *parent, struct text name);

bool path_is_within(const struct path *path, const struct path *outer);

/* Makes the walk put this path and all within it on the tape. Call paths_spread after the last one. */
void path_want(struct path *path);
void paths_spread(struct paths *paths);

/* The path relative to `outer`, which it must be within. */
static inline const char *path_from(const struct path *path, const struct path *outer)
{
    return path->full + outer->length + 1;
}

static inline const char *path_shown(const struct path *path)
{
    return path->parent ? path->full : "/";
}

/* Without the colon that marks an element whose namespace is not its parent's, and has no prefix. */
static inline struct text path_written_name(const struct path *path)
{
    size_t mark = path->name.data[0] == ':';
    return (struct text){ path->name.data + mark, path->name.length - mark };
}

static inline bool path_is_named(const struct path *path, struct text name)
{
    return path->name.length == name.length && memcmp(path->name.data, name.data, name.length) == 0;
}

#include "common/read/tree/paths.h"

#include <unicase.h>
#include <xxhash.h>

enum { SLOT_COUNT = 2 * PATHS_MOST };

void paths_init(struct paths *paths)
{
    struct path *document = allocate(1, sizeof *document + 1);
    document->name = text_of(document->full);
    document->is_nameable = true;
    *paths = (struct paths){ .slots = allocate(SLOT_COUNT, sizeof *paths->slots) };
    *APPEND(paths->all, paths->count) = document;
}

void paths_free(struct paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->all[i]);
    free(paths->all);
    free(paths->slots);
}

static struct path **find_slot(const struct paths *paths, const struct path *parent, struct text name)
{
    for (uint64_t at = XXH3_64bits_withSeed(name.data, name.length, (uintptr_t)parent);; at++) {
        struct path **slot = &paths->slots[at % SLOT_COUNT];
        if (!*slot || ((*slot)->parent == parent && path_is_named(*slot, name)))
            return slot;
    }
}

static struct path *add_path(struct paths *paths, struct path *parent, struct text name)
{
    size_t length = parent->length + 1 + name.length;
    struct path *path = allocate(1, sizeof *path + length + 1);
    char *own = mempcpy(mempcpy(path->full, parent->full, parent->length), "/", 1);
    path->name = (struct text){ memcpy(own, name.data, name.length), name.length };
    path->length = length;
    path->parent = parent;
    path->index = paths->count;
    path->is_kept = path->is_whole = parent->is_whole;
    path->is_nameable = parent->is_nameable && text_valid_length(name) == name.length;
    parent->has_elements |= own[0] != '@';
    *APPEND(paths->all, paths->count) = path;
    return path;
}

bool paths_merge(struct paths *paths, const char *pattern, struct error *err)
{
    struct path *merged = paths->merged =
        add_path(paths, paths->all[0], text_of(pattern + (*pattern == '/')));
    merged->name = text_of(strrchr(merged->full, '/') + 1);
    return pattern_parse(&paths->pattern, merged->full, err);
}

static bool check_room(struct paths *paths, const struct path *parent, struct text name, struct error *err)
{
    paths->is_full = paths->count == PATHS_MOST;
    if (paths->is_full)
        return fail(err, ERROR_FAILED,
                    "the feed has more than %d different paths, such as \"%s\" in %s; if those are the ids "
                    "of records, end `records` in /* to stand for them",
                    PATHS_MOST, TEXT_SHOW(name), TEXT_SHOW(text_of(path_shown(parent))));
    return parent->length + name.length < PATH_MOST_BYTES ||
           fail(err, ERROR_FAILED, "the path to \"%s\" is longer than %d bytes; export it with shorter names",
                TEXT_SHOW(name), PATH_MOST_BYTES);
}

struct path *paths_enter(struct paths *paths, struct path *parent, struct text name, struct error *err)
{
    struct path **slot = find_slot(paths, parent, name);
    if (!*slot && check_room(paths, parent, name, err))
        *slot = add_path(paths, parent, name);
    return *slot;
}

static bool differ_only_in_case(struct text one, struct text other)
{
    int order = 1;
    u8_casecmp((const uint8_t *)one.data, one.length, (const uint8_t *)other.data, other.length, NULL, NULL,
               &order);
    return order == 0;
}

struct path *paths_find_exact(const struct paths *paths, const struct path *parent, struct text name)
{
    return *find_slot(paths, parent, name);
}

struct path *paths_find(const struct paths *paths, const struct path *parent, struct text name)
{
    struct path *found = paths_find_exact(paths, parent, name);
    if (found)
        return found;
    for (size_t i = parent->index + 1; i < paths->count; i++) {
        struct path *path = paths->all[i];
        if (path->parent != parent || path == paths->merged || !path->is_nameable ||
            !differ_only_in_case(path_written_name(path), name))
            continue;
        if (found)
            return NULL;
        found = path;
    }
    return found;
}

bool path_is_within(const struct path *path, const struct path *outer)
{
    while ((path = path->parent))
        if (path == outer)
            return true;
    return false;
}

void path_want(struct path *path)
{
    for (path->is_whole = true; path; path = path->parent)
        path->is_kept = true;
}

void paths_spread(struct paths *paths)
{
    for (size_t i = 1; i < paths->count; i++)
        if (paths->all[i]->parent->is_whole)
            paths->all[i]->is_kept = paths->all[i]->is_whole = true;
}

#include "common/read/tree/records.h"

#include "common/base/buffer.h"
#include "common/read/tree/candidates.h"
#include "common/read/tree/walk.h"

#include <strings.h>

/* A list counts double: a channel has a title and a link, just as its items do. */
static uint64_t by_expected_fields(const struct candidate *candidate)
{
    return candidate->path->has_values ? candidate->expected * (candidate_is_list(candidate) ? 2 : 1) : 0;
}

static uint64_t by_size(const struct candidate *candidate)
{
    return candidate_is_list(candidate) && !candidate->is_in_list ? candidate->values + 1 : 0;
}

static uint64_t by_name_and_size(const struct candidate *candidate)
{
    return path_has_usual_name(candidate->path) ? by_size(candidate) : 0;
}

static struct candidate *find_best(struct candidate *all, size_t count,
                                   uint64_t (*judge)(const struct candidate *))
{
    struct candidate *best = all;
    for (struct candidate *candidate = all; candidate < all + count; candidate++) {
        candidate->merit = judge(candidate);
        if (candidate->merit > best->merit)
            best = candidate;
    }
    return best->merit ? best : NULL;
}

/* Fails if a path outside the best one has `enough` merit too. */
static bool accept_best(const struct candidate *all, size_t count, const struct candidate *best,
                        uint64_t enough, struct path **records, struct error *err)
{
    CLEANUP(buffer_free) struct buffer rivals = { 0 };
    for (size_t i = 0, shown = 0; i < count && shown < MOST_SHOWN; i++) {
        if (&all[i] != best && all[i].merit >= enough && !path_is_within(all[i].path, best->path)) {
            buffer_printf(&rivals, " or \"%s\"", TEXT_SHOW(text_of(path_shown(all[i].path))));
            shown++;
        }
    }
    *records = best->path;
    return !rivals.length ||
           fail(err, ERROR_FAILED,
                "the feed has several lists that could be its records; set `records` to \"%s\"%s, or to "
                "several with | between them",
                TEXT_SHOW(text_of(path_shown(best->path))), buffer_string(&rivals));
}

/* [], {"products": []}, <products/> or <shop><offers/></shop>, but not an error's text. */
static bool is_empty_list(const struct path *path, bool is_xml)
{
    if (!is_xml)
        return path->is_list && !path->has_values;
    return path->parent && !path->has_elements && !path->has_text && path->name.data[0] != '@';
}

/* In XML the document's own path has no value, only the root element within it. */
static bool is_xml(const struct paths *paths)
{
    return !paths->all[0]->has_values && !paths->all[0]->is_list;
}

static bool tells_of_error(const struct path *path)
{
    return path->has_values &&
           (strcasestr(path->name.data, "error") || !strcasecmp(path_local_name(path), "fault"));
}

/*
 * Where nothing looks like a list, the whole document is one record. Returns NULL, for a feed without
 * records, if it has an empty list and no text that may be an error message.
 */
static struct path *find_lone(const struct paths *paths)
{
    struct path *lone = paths->all[is_xml(paths) && paths->count > 1];
    bool has_message = false, has_empty_list = false;
    for (size_t i = 0; i < paths->count; i++) {
        has_message |= paths->all[i]->has_text || tells_of_error(paths->all[i]);
        has_empty_list |= is_empty_list(paths->all[i], is_xml(paths));
    }
    return has_empty_list && !has_message ? NULL : lone;
}

/* Finds a list such as "products": []. Beside that, the shop's categories must not pass for the records. */
static const struct path *find_empty_usual_list(const struct paths *paths, const struct candidate *all)
{
    for (size_t i = 0; i < paths->count; i++)
        if (is_empty_list(all[i].path, is_xml(paths)) && path_is_called_usually(all[i].path, "s") &&
            !all[i].is_in_list)
            return all[i].path;
    return NULL;
}

static bool choose(const struct paths *paths, const struct feed_sink *sink, struct path **records,
                   struct error *err)
{
    CLEANUP(freep) struct candidate *all = candidates_describe(paths, sink);
    const struct path *empty = find_empty_usual_list(paths, all);
    const struct candidate *best = find_best(all, paths->count, by_expected_fields);
    /* A lone object must have no rival at all: it may be one of many that are named by their ids. */
    uint64_t enough = best && candidate_is_list(best) ? best->merit : 1;
    if (!best || (empty && !candidate_is_list(best))) {
        best = find_best(all, paths->count, by_name_and_size);
        best = best ? best : find_best(all, paths->count, by_size);
        enough = best ? (best->merit + 1) / 2 : 0;
    }
    if (!best) {
        *records = find_lone(paths);
        return true;
    }
    if (empty && !path_has_usual_name(best->path))
        return fail(err, ERROR_FAILED,
                    "the list \"%s\" is empty; if the records are those in \"%s\", set `records` to that",
                    TEXT_SHOW(text_of(empty->full)), TEXT_SHOW(text_of(path_shown(best->path))));
    return accept_best(all, paths->count, best, enough, records, err);
}

static bool fail_on_setting(const struct paths *paths, const char *setting, struct error *err)
{
    CLEANUP(freep) struct candidate *all = candidates_describe(paths, NULL);
    CLEANUP(buffer_free) struct buffer lists = { 0 };
    for (size_t i = 0, shown = 0; i < paths->count && shown < MOST_SHOWN; i++) {
        if (by_size(&all[i]) || is_empty_list(all[i].path, false)) {
            buffer_list(&lists, ", ", "\"%s\"", TEXT_SHOW(text_of(path_shown(all[i].path))));
            shown++;
        }
    }
    return fail(err, ERROR_FAILED, "the feed has nothing at \"%s\"; correct `records`. Its lists are: %s",
                setting, lists.length ? buffer_string(&lists) : "none");
}

static bool follow(const struct paths *paths, const char *setting, struct path **records, struct error *err)
{
    struct path *path = paths->all[0];
    for (const char *at = setting; *(at += strspn(at, "/"));) {
        struct text name = { at, strcspn(at, "/") };
        at += name.length;
        struct path *child = paths_find(paths, path, name);
        /* XML has no way to show an empty list but a parent with nothing in it. */
        if (!child && !*at && is_empty_list(path, is_xml(paths))) {
            *records = NULL;
            return true;
        }
        if (!child)
            return fail_on_setting(paths, setting, err);
        path = child;
    }
    *records = path;
    return path->has_values || path->is_list || fail_on_setting(paths, setting, err);
}

static step_set steps_within(const struct pattern *pattern, const struct path *path)
{
    return path->parent ? pattern_step(pattern, steps_within(pattern, path->parent), path->name)
                        : pattern->first;
}

/* Whether there is nothing at all in a parent that the pattern names. */
static bool has_empty_parent(const struct paths *paths)
{
    const struct pattern *pattern = &paths->pattern;
    step_set last = pattern->ends >> 1 & ~pattern->deep;
    for (size_t i = 0; i < paths->count; i++) {
        const struct path *path = paths->all[i];
        bool is_empty = is_empty_list(path, is_xml(paths)) || (path->has_objects && !path->has_elements);
        if (path != paths->merged && is_empty && steps_within(pattern, path) & last)
            return true;
    }
    return false;
}

static bool starts_alike(const struct path *one, const struct path *other)
{
    return one && one->first && other->first && path_is_named(one->first, other->first->name);
}

/* The members of one object: how many there are, and how many look like records. */
struct member_counts {
    uint64_t count, alike;
    const struct path *first;
};

char *records_find_keyed(const struct paths *paths, const struct feed_sink *sink)
{
    if (is_xml(paths))
        return NULL;
    CLEANUP(freep) struct candidate *all = candidates_describe(paths, sink);
    CLEANUP(freep) struct member_counts *members = allocate(paths->count, sizeof *members);
    const struct candidate *best = find_best(all, paths->count, by_expected_fields);
    for (size_t i = 1; i < paths->count; i++) {
        const struct path *path = paths->all[i];
        struct member_counts *own = &members[path->parent->index];
        own->first = own->first ?: path;
        own->count++;
        own->alike += !path->is_list && (best ? all[i].expected > 0 : starts_alike(own->first, path));
    }
    uint64_t least = sink->paths && strings_has(sink->paths, KEY_FIELD) ? 1 : 2;
    for (size_t i = 0; i < paths->count; i++) {
        bool holds_best = best ? best->path->parent == all[i].path : 2 * all[i].values > all[0].values;
        /* Three quarters are enough: a few may differ, and the discovery may have ended within the last. */
        if (holds_best && !all[i].path->is_list && !all[i].is_in_list && members[i].alike >= least &&
            4 * members[i].alike > 3 * members[i].count)
            return string_format("%s/*", all[i].path->full);
    }
    return NULL;
}

bool records_find(const struct paths *paths, const char *setting, const struct feed_sink *sink,
                  struct path **records, struct error *err)
{
    if (paths->merged) {
        *records = paths->merged;
        return paths->merged->has_values || paths->merged->is_list || has_empty_parent(paths) ||
               fail_on_setting(paths, paths->merged->full, err);
    }
    return setting ? follow(paths, setting, records, err) : choose(paths, sink, records, err);
}

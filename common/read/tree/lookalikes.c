#include "common/read/tree/lookalikes.h"

#include "common/base/log.h"
#include "common/read/tree/candidates.h"

#include <strings.h>

enum record_likeness { UNLIKE, SOMEWHAT_ALIKE, ALIKE };

/* How a path compares with the records. */
struct comparison {
    uint64_t own, shared; /* its direct fields, and those of them that the records have too */
    bool is_imported;     /* it, or something within it, is a field that the import takes */
};

struct lookalike_search {
    const struct paths *paths;
    const struct path *records;
    struct candidate *candidates;
    struct comparison *comparisons;
};

static void search_free(struct lookalike_search *search)
{
    free(search->candidates);
    free(search->comparisons);
}

static bool has_same_name(const struct path *one, const struct path *other)
{
    return strcasecmp(path_local_name(one), path_local_name(other)) == 0;
}

static void mark_imported(struct lookalike_search *search, const struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->all[i];
        if (field->path == search->records ||
            !(sink_expects(fields->sink, field->name) || (fields->sink->expects && fields->shapes[i])))
            continue;
        for (const struct path *path = field->path; path_is_within(path, search->records);
             path = path->parent)
            search->comparisons[path->index].is_imported = true;
    }
}

static struct lookalike_search compare_all(const struct paths *paths, const struct fields *fields)
{
    struct lookalike_search search = { paths, fields->records, candidates_describe(paths, fields->sink),
                                       allocate(paths->count, sizeof *search.comparisons) };
    mark_imported(&search, fields);
    for (size_t i = 1; i < paths->count; i++) {
        const struct path *path = paths->all[i];
        struct comparison *parent = &search.comparisons[path->parent->index];
        search.comparisons[i].is_imported |= parent->is_imported;
        /*
         * Count only plain values, because the leaves of a tree lack the list of children that its branches
         * have.
         */
        if (path->is_list || path->has_elements || path == paths->merged)
            continue;
        parent->own++;
        parent->shared += paths_find_exact(paths, search.records, path->name) != NULL;
    }
    return search;
}

/* Whether the list is called "children" or contains another of its own name, as the branches of a tree do. */
static bool holds_children(const struct lookalike_search *search, const struct path *path)
{
    return strcasecmp(path_local_name(path), "children") == 0 ||
           paths_find_exact(search->paths, path, path->name);
}

/*
 * Compares a path with the records by its name, its place and its share of their fields. The table in
 * docs/json-and-xml.md gives the rules.
 */
static enum record_likeness judge(const struct lookalike_search *search, const struct path *path)
{
    const struct path *records = search->records;
    const struct candidate *it = &search->candidates[path->index],
                           *they = &search->candidates[records->index];
    const struct comparison *fields = &search->comparisons[path->index];
    if (path == records || !it->has_fields || !path->is_nameable || fields->is_imported)
        return UNLIKE;
    /* The fields that tell are those that the import looks for, or else all. */
    uint64_t their_own = search->comparisons[records->index].own;
    uint64_t has = they->expected ? it->expected : fields->shared, wanted = they->expected ?: their_own;
    bool has_most = 2 * has > wanted, has_all = has >= wanted, has_no_other = fields->shared == fields->own;
    if (!has)
        return UNLIKE;
    bool is_inside = path_is_within(path, records), is_around = path_is_within(records, path);
    /* Nested under the same name. With just one field it may only refer to another record, by its key. */
    if (has_same_name(path, records) && (is_inside || is_around)) {
        bool is_more_than_reference = has > 1 || path->parent == records;
        return has_most && is_more_than_reference   ? ALIKE
               : has_most || is_more_than_reference ? SOMEWHAT_ALIKE
                                                    : UNLIKE;
    }
    if (has_same_name(path, records))
        return has_most || has_no_other ? ALIKE : SOMEWHAT_ALIKE;
    bool is_list = candidate_is_list(it);
    /* A list with a record's fields may merely refer to others, as a category's breadcrumbs do. */
    if (is_inside && is_list && has > 1 && has_all)
        return has_no_other && holds_children(search, path) ? ALIKE : SOMEWHAT_ALIKE;
    if (is_inside || !has_most || (is_around && !is_list))
        return UNLIKE;
    if (!is_around && !it->is_in_list && (has_all ? has_no_other : is_list && path->count > records->count))
        return ALIKE;
    return has > 1 && (is_list || has_all) ? SOMEWHAT_ALIKE : UNLIKE;
}

char *lookalikes_find_nested(const struct paths *paths, const struct fields *fields)
{
    CLEANUP(search_free) struct lookalike_search search = compare_all(paths, fields);
    const struct path *records = fields->records, *outermost = records;
    if (!records->parent)
        return NULL;
    while (outermost->parent->parent && has_same_name(outermost->parent, records) &&
           judge(&search, outermost->parent) == ALIKE)
        outermost = outermost->parent;
    const struct path *child = paths_find_exact(paths, records, records->name);
    if (outermost == records && (!child || judge(&search, child) != ALIKE))
        return NULL;
    /* The pattern would also take those of that name which lie in some other element of a record. */
    for (size_t i = 1; i < paths->count; i++)
        if (has_same_name(paths->all[i], records) && path_is_within(paths->all[i], outermost) &&
            !has_same_name(paths->all[i]->parent, records))
            return NULL;
    return string_format("%s|%s//%s", outermost->full, outermost->full, records->name.data);
}

/* The paths that are this much alike, and the value of `records` that takes them too. */
struct lookalike_list {
    struct buffer paths, pattern;
    size_t count;
};

static void found_free(struct lookalike_list *found)
{
    buffer_free(&found->paths);
    buffer_free(&found->pattern);
}

static void add_found(struct lookalike_list *found, const struct path *records, const struct path *path)
{
    if (!found->count)
        buffer_printf(&found->pattern, "%s", path_shown(records));
    if (found->count++ < MOST_SHOWN)
        buffer_list(&found->paths, ", ", "\"%s\"", TEXT_SHOW(text_of(path_shown(path))));
    CLEANUP(freep) char *more = NULL;
    if (path_is_within(path, records))
        more = string_format("|%s//%s|", records->full, path->name.data);
    else if (has_same_name(path, records) && path->parent->parent &&
             path->parent->parent == (records->parent ?: records)->parent)
        more = string_format("|%s/*/%s|", path->parent->parent->full, path->name.data);
    else
        more = string_format("|%s|", path_shown(path));
    CLEANUP(freep) char *known = string_format("%s|", buffer_string(&found->pattern));
    if (!strstr(known, more) && found->pattern.length < PATH_MOST_BYTES)
        buffer_add(&found->pattern, more, strlen(more) - 1);
}

bool lookalikes_check(const struct paths *paths, const struct fields *fields, bool is_set, struct error *err)
{
    CLEANUP(search_free) struct lookalike_search search = compare_all(paths, fields);
    CLEANUP(found_free) struct lookalike_list sure = { 0 }, unsure = { 0 };
    const struct path *records = fields->records;
    for (size_t i = 0; i < paths->count; i++) {
        const struct path *path = paths->all[i];
        enum record_likeness likeness = judge(&search, path);
        /* A user who sets `records` has chosen among the lists, but may not know of all parents. */
        if (is_set && (likeness != ALIKE || !(has_same_name(path, records) || path_is_within(path, records))))
            continue;
        if (likeness != UNLIKE)
            add_found(likeness == ALIKE && !is_set ? &sure : &unsure, records, path);
    }
    const char *shown = path_shown(records);
    char pattern[PROBLEM_BYTES];
    text_show_in(text_of(buffer_string(sure.count ? &sure.pattern : &unsure.pattern)), pattern,
                 sizeof pattern);
    if (sure.count)
        return fail(err, ERROR_FAILED,
                    "the feed has several lists that could be its records: \"%s\" and %s; set `records` to "
                    "one, or to \"%s\" for all",
                    TEXT_SHOW(text_of(shown)), buffer_string(&sure.paths), pattern);
    if (unsure.count)
        log_warning(
            "the records are those at \"%s\", and similar ones at %s are left out; to import them too, "
            "set `records` to \"%s\"",
            TEXT_SHOW(text_of(shown)), buffer_string(&unsure.paths), pattern);
    return true;
}

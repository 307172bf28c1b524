#include "common/read/tree/candidates.h"

#include <strings.h>

/*
 * An expected field counts for this many paths above it. Higher ones are unlikely, and each test takes time.
 */
enum { TELLING_DEPTH = 4 };

const char *path_local_name(const struct path *path)
{
    const char *colon = strchr(path->name.data, ':');
    return colon ? colon + 1 : path->name.data;
}

bool path_is_called_usually(const struct path *path, const char *ending)
{
    static const char *const names[] = { "item", "entry", "offer", "product", "article", "record", "row" };
    const char *name = path_local_name(path);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncasecmp(name, names[i], strlen(names[i])) == 0 &&
            !strcasecmp(name + strlen(names[i]), ending))
            return true;
    return false;
}

bool path_has_usual_name(const struct path *path)
{
    return path_is_called_usually(path, "") || (path->is_list && path_is_called_usually(path, "s"));
}

bool candidate_is_list(const struct candidate *candidate)
{
    return candidate->has_fields && (candidate->path->is_list || path_has_usual_name(candidate->path));
}

struct candidate *candidates_describe(const struct paths *paths, const struct feed_sink *sink)
{
    struct candidate *all = allocate(paths->count, sizeof *all);
    for (size_t i = 0; i < paths->count; i++) {
        struct path *path = all[i].path = paths->all[i];
        all[i].expected += sink && path->has_text && sink->paths && strings_has(sink->paths, "#text");
        size_t depth = 0;
        for (const struct path *outer = path->parent; outer && path->is_nameable; outer = outer->parent) {
            all[outer->index].has_fields = true;
            all[outer->index].values += path->count;
            all[outer->index].expected +=
                sink && depth++ < TELLING_DEPTH && sink_expects(sink, path_from(path, outer));
            all[i].is_in_list |= outer->is_list || path_has_usual_name(outer);
        }
    }
    return all;
}

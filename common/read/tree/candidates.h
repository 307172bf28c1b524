/* What speaks for each path of a tree as the place of its records. */
#pragma once

#include "common/read/tree/paths.h"

/* How many paths a message names. */
enum { MOST_SHOWN = 8 };

/* What a path would offer as the records' path. */
struct candidate {
    struct path *path;
    uint64_t expected, values; /* within it */
    bool has_fields, is_in_list;
    uint64_t merit;
};

/* One for each path, at its index. Without a sink, `expected` stays 0. The caller frees them. */
struct candidate *candidates_describe(const struct paths *paths, const struct feed_sink *sink);

bool candidate_is_list(const struct candidate *candidate);

const char *path_local_name(const struct path *path);

/* Whether its name is a usual one for a record, such as "item", followed by `ending`. */
bool path_is_called_usually(const struct path *path, const char *ending);

/* Such an element is a record even where there is only one. */
bool path_has_usual_name(const struct path *path);

/* The evidence for each path as the place of the records, which records.h and lookalikes.h weigh. */
#pragma once

#include "common/read/tree/paths.h"

/* How many paths a message names. */
enum { MOST_SHOWN = 8 };

/* What a path would offer as the records' path. */
struct candidate {
    struct path *path;
    uint64_t expected; /* paths within it that the import looks for */
    uint64_t values;   /* of all paths within it */
    bool has_fields, is_in_list;
    uint64_t merit; /* its score under the rule that records.c is trying */
};

/* One for each path, at its index. Without a sink, `expected` stays 0. The caller frees them. */
struct candidate *candidates_describe(const struct paths *paths, const struct feed_sink *sink);

/* Whether it has fields and is a list, or has a name that is usual for a record. */
bool candidate_is_list(const struct candidate *candidate);

/* Its name without a namespace's prefix. */
const char *path_local_name(const struct path *path);

/* Whether its name is a usual one for a record, such as "item", followed by `ending`. */
bool path_is_called_usually(const struct path *path, const char *ending);

/* Whether it is called "item" or the like, or is a list called "items". It is then a record even if alone. */
bool path_has_usual_name(const struct path *path);

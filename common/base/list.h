/*
 * A list of strings, which owns copies of them. A zeroed list is empty and ready, and strings_free leaves it
 * so. Searches are linear and compare exactly, so it suits names and settings, not rows.
 */
#pragma once

#include "common/base/base.h"

struct strings {
    char **items;
    size_t count;
};

#define NOT_FOUND SIZE_MAX

void strings_add(struct strings *strings, const char *string);
void strings_add_pair(struct strings *pairs, const char *name, const char *value);

/* Adds each of `names` as name_fold gives it. */
void strings_add_folded(struct strings *strings, const struct strings *names);

/* The index of the first equal string, or NOT_FOUND. */
size_t strings_find(const struct strings *strings, const char *string);

/* Adds the string unless it is there, and gives its index. */
size_t strings_intern(struct strings *strings, const char *string);
void strings_free(struct strings *strings);

static inline bool strings_has(const struct strings *strings, const char *string)
{
    return strings_find(strings, string) != NOT_FOUND;
}

bool strings_has_all(const struct strings *strings, const struct strings *wanted);

/* "a, b, c", for a message. The caller frees it. */
char *strings_join(const struct strings *strings);

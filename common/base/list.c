#include "common/base/list.h"

#include "common/base/buffer.h"

void strings_add(struct strings *strings, const char *string)
{
    *APPEND(strings->items, strings->count) = string_copy(string);
}

void strings_add_folded(struct strings *strings, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        *APPEND(strings->items, strings->count) = name_fold(names->items[i]);
}

size_t strings_find(const struct strings *strings, const char *string)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strcmp(strings->items[i], string) == 0)
            return i;
    return NOT_FOUND;
}

size_t strings_intern(struct strings *strings, const char *string)
{
    size_t place = strings_find(strings, string);
    if (place != NOT_FOUND)
        return place;
    strings_add(strings, string);
    return strings->count - 1;
}

void strings_free(struct strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (struct strings){ 0 };
}

char *strings_join(const struct strings *strings)
{
    CLEANUP(buffer_free) struct buffer joined = { 0 };
    for (size_t i = 0; i < strings->count; i++)
        buffer_list(&joined, ", ", "%s", strings->items[i]);
    return string_copy(buffer_string(&joined));
}

bool strings_has_all(const struct strings *strings, const struct strings *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (!strings_has(strings, wanted->items[i]))
            return false;
    return true;
}

void strings_add_pair(struct strings *pairs, const char *name, const char *value)
{
    strings_add(pairs, name);
    strings_add(pairs, value);
}

#include "common/base/base.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *or_die(void *memory)
{
    if (!memory) {
        fputs("feedd: out of memory\n", stderr);
        _exit(1);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return or_die(calloc(count ? count : 1, size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return or_die(reallocarray(memory, count ? count : 1, size));
}

char *string_vformat(const char *format, va_list arguments)
{
    char *string = NULL;
    return or_die(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = string_vformat(format, arguments);
    va_end(arguments);
    return string;
}

char *string_copy(const char *string)
{
    return string ? or_die(strdup(string)) : NULL;
}

void *array_grow(void *array, size_t count, size_t size)
{
    /* No capacity is stored: the array is full, and doubles, whenever `count` is 0 or a power of two. */
    if ((count & (count - 1)) == 0)
        array = reallocate(array, count ? 2 * count : 1, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

void memory_keep_small(void)
{
    mallopt(M_MMAP_THRESHOLD, 3 << 20);
    mallopt(M_TRIM_THRESHOLD, 12 << 20);
}

const char *getenv_nonempty(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

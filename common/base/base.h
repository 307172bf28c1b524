/* Compiler attributes, scope-bound cleanup and allocation, which every file uses. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Calls `release(&variable)` when the variable goes out of scope. */
#define CLEANUP(release) __attribute__((cleanup(release)))

/* Defines `releasep`, for CLEANUP on a pointer that may be NULL. */
#define DEFINE_CLEANUP(type, release)            \
    static inline void release##p(type *pointer) \
    {                                            \
        if (*pointer)                            \
            release(*pointer);                   \
    }

static inline void freep(void *pointer)
{
    free(*(void **)pointer);
}

/* TAKE(variable) gives the pointer and sets the variable to NULL, so that its CLEANUP frees nothing. */
static inline void *take_pointer(void *variable)
{
    void *value = *(void **)variable;
    *(void **)variable = NULL;
    return value;
}
#define TAKE(variable) ((__typeof__(variable))take_pointer(&(variable)))

/*
 * These never return NULL: when memory runs out they end the process. That loses nothing, because an
 * unfinished transaction rolls back and the broker delivers its message again. The caller frees the results.
 */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
char *string_vformat(const char *format, va_list arguments) PRINTF(1, 0) __attribute__((returns_nonnull));
char *string_copy(const char *string); /* NULL stays NULL */

/*
 * Tunes malloc to reuse buffers of up to a few megabytes, and to return larger ones to the system, so that
 * one huge row does not leave the process large for good. Call it once, at the start.
 */
void memory_keep_small(void);

/* As getenv, but an empty variable counts as unset, as that is how scripts pass on an unset one. */
const char *getenv_nonempty(const char *name);

/*
 * Grows a heap array by one zeroed element and yields a pointer to it. The array must start as NULL and be
 * sized by APPEND alone. It may move, so earlier pointers into it become invalid.
 */
#define APPEND(array, count) ((array) = array_grow((array), (count), sizeof *(array)), &(array)[(count)++])
void *array_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

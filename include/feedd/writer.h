/*
 * The interface of feedd's writer plugins, which send rows somewhere other than a PostgreSQL table. A plugin
 * is a shared object NAME.so that defines `feedd_writer`.
 *
 * feedd calls `open` once for a state, then `write` and `make_durable` for each batch of rows, and at last
 * `close`. Delivery is at least once: after a crash or FEEDD_RETRY, `write` gets rows that it has seen
 * before.
 */
#ifndef FEEDD_WRITER_H
#define FEEDD_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FEEDD_WRITER_ABI 1

enum feedd_result {
    FEEDD_OK,
    FEEDD_RETRY, /* an outage: feedd waits, and brings the same batch again */
    FEEDD_FAIL,  /* from `open`, a wrong option; otherwise the chunk is dead-lettered */
};

/* The plugin fills this in with any result but FEEDD_OK. It is logged and stored, so keep secrets out. */
struct feedd_error {
    char message[512];
};

enum feedd_type {
    FEEDD_TEXT,
    FEEDD_BOOLEAN,   /* "true" or "false" */
    FEEDD_INTEGER,   /* 64 bits */
    FEEDD_NUMERIC,   /* exact, as in "-1234.50" */
    FEEDD_DATE,      /* "2024-01-31" */
    FEEDD_TIMESTAMP, /* in UTC: "2024-01-31T09:30:00Z" */
    FEEDD_JSON,
};

struct feedd_column {
    const char *name;
    enum feedd_type type;
    bool in_key;
};

struct feedd_value {
    const char *text; /* UTF-8 that ends with NUL, for every type; NULL for an empty value */
    size_t length;
    int64_t integer; /* of an integer, or 0 or 1 for a boolean */
};

struct feedd_row {
    uint64_t line;                    /* in the feed */
    const struct feedd_value *values; /* one for each column */
};

/* All the good rows of one chunk. Borrowed until `write` returns. */
struct feedd_batch {
    /*
     * Together, these identify the batch: if it comes again, it has the same numbers and rows. The exception
     * is rows from plain JSON messages, which come again under new numbers.
     */
    int64_t run, chunk;
    const struct feedd_column *columns;
    size_t column_count;
    const struct feedd_row *rows;
    size_t row_count;
    /* Says that a row was not written, and why. `column` is a name, or NULL. The strings are copied. */
    void (*reject)(const struct feedd_batch *batch, size_t row, const char *column, const char *reason);
};

enum {
    FEEDD_OPTION_REQUIRED = 1,
    FEEDD_OPTION_PATH = 2, /* feedd puts the configuration's folder before a relative one */
};

struct feedd_option {
    const char *name;
    unsigned flags;
    const char *fallback; /* the default, or NULL */
};

/* Owned by feedd, and valid until `close` returns. */
struct feedd_setup {
    const char *resource, *instance; /* the second may be NULL */
    const char *const *options;      /* a value, or NULL, for each that the writer declares, in its order */
};

/* Calls for one `state` never overlap, but may come from different threads. Several states may be open. */
struct feedd_writer {
    uint32_t abi; /* FEEDD_WRITER_ABI */
    const char *name;
    const struct feedd_option *options; /* ends with a NULL name; feedd refuses any other */
    enum feedd_result (*open)(const struct feedd_setup *setup, void **state, struct feedd_error *error);
    enum feedd_result (*write)(void *state, const struct feedd_batch *batch, struct feedd_error *error);
    /* Follows each `write` that went well. Once it returns FEEDD_OK, the rows must survive a crash. */
    enum feedd_result (*make_durable)(void *state, struct feedd_error *error);
    void (*close)(void *state);
};

extern __attribute__((visibility("default"))) const struct feedd_writer feedd_writer;

#ifdef __cplusplus
}
#endif

#endif

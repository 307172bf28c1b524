/*
 * Which values a resource reads from a record (its inputs), and which columns of its table they go to. The
 * producer builds it from the settings that resolve.h has finished, and consumers from the same settings as
 * the run stores them. It never changes, so threads may share it. What changes while records are read is in
 * converter.h.
 */
#pragma once

#include "common/config/config.h"
#include "common/map/value_type.h"

/* Types that only PostgreSQL reads must not be read, or printed, by the server's local habits. */
#define SQL_PLAIN_STYLES \
    "SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3"

/* One value that is read from a field, or given as a constant. */
struct mapped_input {
    const struct column_settings *settings;
    struct value_type type; /* for a lookup, that of the natural key */
    size_t field;           /* its place among the mapping's fields; NOT_FOUND for a constant */
    enum {
        EMPTY_IS_NULL,
        EMPTY_IS_PRESET,
        EMPTY_IS_KEPT, /* it travels as NULL; a new row gets the column's default, and a stored one keeps its
                          value */
        EMPTY_IS_REJECTED,
    } empty;
    struct buffer preset; /* the constant or default, converted */
};

/* A column that the resource writes. */
struct mapped_column {
    const struct table_column *column;
    const struct index_part *key; /* NULL outside the key */
    const struct mapped_input *input;
    struct lookup *lookup;           /* turns the input into an id; or NULL */
    const struct value_type *stored; /* of what the table gets */
    bool restores; /* it is the constant that takes a mark away: only new and marked rows get it */
};

struct mapping {
    const struct resource *resource;
    const struct table *table;
    struct strings fields;       /* the feed's names for a record's fields */
    struct mapped_input *inputs; /* in the order of the settings */
    size_t input_count;
    struct mapped_column *columns; /* the key's come first */
    size_t column_count, key_count;
    /* For each column, the type of its value before and after lookups. A row's values are in this order. */
    struct value_type *fed, *stored;
    const struct table_index *key_index;
    bool has_lookups;
    bool key_is_bytes;                /* two keys are equal exactly when their converted bytes are */
    bool can_copy;                    /* every stored type can */
    const struct mapped_input *zoned; /* one of those whose local times SQL reads; or NULL */
    /* A trigger that may store a row under another key, if the resource removes missing rows; or NULL. */
    const char *key_trigger;
    const char *lacks_column; /* a required column that the feed lacks, so that no row can be inserted */
};

#define EACH_MAPPED(mapped, mapping)                              \
    for (const struct mapped_column *mapped = (mapping)->columns; \
         mapped < (mapping)->columns + (mapping)->column_count; mapped++)

/* Takes `resource`, whose settings must be finished, and borrows `table`. One that the table cannot take is
 * an ERROR_CONFIG. */
struct mapping *mapping_new(struct db *db, struct resource *resource, const struct table *table,
                            struct error *err);
void mapping_free(struct mapping *mapping);
DEFINE_CLEANUP(struct mapping *, mapping_free)

const struct mapped_column *mapping_find(const struct mapping *mapping, const char *column);

/* Whether a stored row gets this column's value. Even mode "insert" takes a mark away. */
bool mapped_is_updated(const struct mapping *mapping, const struct mapped_column *mapped);

/* SET LOCAL statements for a transaction that casts or prints this mapping's values. The caller frees it. */
char *mapping_session_sql(const struct mapping *mapping);

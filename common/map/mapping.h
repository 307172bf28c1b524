/* How a record's fields become a table's columns. Producer and consumer build it from a run's settings. */
#pragma once

#include "common/chunk/record.h"
#include "common/config/config.h"
#include "common/ledger/rejects.h"
#include "common/map/currencies.h"
#include "common/pg/table.h"
#include "common/value/value.h"

/* Types that only PostgreSQL reads must not be read, or printed, by the server's local habits. */
#define SQL_PLAIN_STYLES \
    "SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3"

struct mapped_column {
    const struct table_column *column;
    struct column_settings *settings;
    size_t field; /* NOT_FOUND for a constant */
    const struct codec *codec;
    struct conversion conversion;
    struct spelling *plain_spelling; /* for what the settings say, whatever the supplier's habits */
    struct refinement *refinement;
    struct lookup *lookup; /* with one, `column` and `key` have the type of the natural key */
    bool restores;         /* the constant that takes a mark away: only new and marked rows get it */
    bool can_copy;         /* the codec's bytes are the column's own; otherwise SQL casts them */
    enum {
        EMPTY_IS_NULL,
        EMPTY_IS_PRESET,
        /* It travels as NULL; a new row gets the column's default, a stored one keeps its value. */
        EMPTY_IS_KEPT,
        EMPTY_IS_REJECTED,
    } empty;
    struct buffer preset;         /* the constant or default, converted */
    const struct index_part *key; /* NULL outside the key */
    /* What the evidence so far speaks for. Ambiguous values are read by it until conventions are settled. */
    struct conventions {
        const char *decimal, *date_format;
        bool is_borrowed; /* `decimal` is not the column's own, so it settles only the values that it suits */
    } leaning;
    struct spelling *leaning_spelling;
    bool open_points, open_commas; /* the marks in its ambiguous values */
    bool drops_thousandths;        /* its numbers have fewer than three decimals */
    struct currencies currencies;
};

struct mapping {
    struct resource *resource;
    const struct table *table;
    struct strings fields;         /* the feed's names for a record's fields */
    struct text *scratch;          /* room for one decoded record's fields */
    struct mapped_column *columns; /* the key's come first */
    size_t column_count, key_count;
    const struct table_index *key_index;
    bool key_is_bytes;                 /* two keys are equal exactly when their converted bytes are */
    bool can_copy;                     /* every column can */
    const struct mapped_column *zoned; /* one of those for which SQL reads local times; or NULL */
    /* The same with ids in place of natural keys, for the writer. Without lookups, this one itself. */
    struct mapping *stored;
    bool borrows_resource; /* a stored one shares the settings, which are finished after both are built */
    /* A trigger that may store a row under another key, if the resource removes missing rows; or NULL. */
    const char *key_trigger;
    const char *lacks_column; /* a required column that the feed lacks, so that no row can be inserted */
};

#define EACH_MAPPED(mapped, mapping)                        \
    for (struct mapped_column *mapped = (mapping)->columns; \
         mapped < (mapping)->columns + (mapping)->column_count; mapped++)

/* Takes `resource`, whose columns and key must be spelt out; borrows `table`. */
struct mapping *mapping_new(struct db *db, struct resource *resource, const struct table *table,
                            struct error *err);
void mapping_free(struct mapping *mapping);
DEFINE_CLEANUP(struct mapping *, mapping_free)

const struct mapped_column *mapping_find(const struct mapping *mapping, const char *column);
bool mapping_has_all(const struct mapping *mapping, const struct strings *columns);

/* The codec that reads the column's values or, in an array, its items. */
const struct codec *mapped_item_codec(const struct mapped_column *mapped);

/* Whether a stored row gets this column's value. Even mode "insert" takes a mark away. */
bool mapped_is_updated(const struct mapping *mapping, const struct mapped_column *mapped);

/* Whether SQL's = holds exactly when two converted values have the same bytes. */
bool mapped_equals_by_bytes(const struct mapped_column *mapped);

/* An expression for a value that the settings give, of the column's type. NULL if the type refuses it. */
char *mapped_literal(const struct mapped_column *mapped, const char *text);

/* Whether a converted value may still be refused by its type or domain. */
bool mapped_is_judged_in_sql(const struct mapped_column *mapped);

/* SET LOCAL statements for a transaction that casts or prints this mapping's values. The caller frees it. */
char *mapping_session_sql(const struct mapping *mapping);

/* Lets the column's values with two readings borrow this decimal mark, for good. */
void mapped_borrow(struct mapped_column *mapped, const char *decimal);

/* Takes over, where its own settings leave them open, the conventions that an earlier run settled on. */
void mapping_adopt(struct mapping *mapping, const struct resource *earlier);

/* With a `key_trigger`, a rejected row may stand for a stored one of another key, which looks missing. */
void fault_doubt_key(struct fault *fault, const struct mapping *mapping);

struct converted {
    bool valid, key_valid;
    bool ambiguous; /* it may yet become valid, once its columns' conventions are settled */
    bool keeps;     /* it has an EMPTY_IS_KEPT value for which the column has a default */
    size_t key_length;
};

/* Appends the row's length-prefixed values, as in binary COPY. `fault`, if given, is set for a bad row. */
struct converted mapping_convert(struct mapping *mapping, const struct record *record, struct buffer *values,
                                 struct fault *fault);

/*
 * Lets the columns lean to the conventions that the values so far have shown, which spares most rows a second
 * conversion. `point_is_usual` says that the feed's format itself speaks for a decimal point.
 */
void mapping_lean(struct mapping *mapping, bool point_is_usual);

/* For rows with no feed to show their conventions: they borrow the decimal point, and the rest stays open. */
void mapping_read_alone(struct mapping *mapping);

/* Adopts, as settings, what all the values have shown. False if that changes how a value was read. */
bool mapping_settle(struct mapping *mapping, bool point_is_usual);

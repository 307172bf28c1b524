/*
 * Converts records into rows, by a mapping. On the way it learns each column's conventions: its decimal mark,
 * date order and currency. A value with two readings, such as 1.250, is ambiguous until they are settled. One
 * thread uses it at a time.
 */
#pragma once

#include "common/ledger/rejects.h"
#include "common/map/currencies.h"
#include "common/map/mapping.h"

/* The state of one input. Only this folder looks into it. */
struct input_converter {
    const struct mapped_input *mapped;
    const struct table_column *column;
    struct column_settings *settings; /* the converter's copy, which gains the settled conventions */
    struct conversion conversion;
    struct refinement *refinement;
    /* What the evidence so far speaks for. Ambiguous values are read by it until conventions are settled. */
    struct conventions {
        const char *decimal, *date_format;
        bool
            is_borrowed; /* `decimal` comes from other columns, so it settles only the values that it suits */
    } provisional;
    struct spelling *provisional_spelling;
    bool open_points, open_commas; /* the marks in its ambiguous values */
    bool drops_thousandths;        /* its numbers have fewer than three decimals */
    struct currencies currencies;
};

struct converter {
    const struct mapping *mapping;
    struct resource *settings; /* the mapping's, with the conventions that are settled; a run stores these */
    struct input_converter *inputs; /* one for each of the mapping's */
    struct text *fields;            /* room for one decoded record's */
};

#define EACH_INPUT(input, converter)                          \
    for (struct input_converter *input = (converter)->inputs; \
         input < (converter)->inputs + (converter)->mapping->input_count; input++)

/* Borrows `mapping`. Settings that do not suit their column are an ERROR_CONFIG. */
struct converter *converter_new(const struct mapping *mapping, struct error *err);
void converter_free(struct converter *converter);
DEFINE_CLEANUP(struct converter *, converter_free)

/* The record's fields live until the next call, and borrow from `encoded`. False if it does not fit the
 * mapping. */
MUST_CHECK bool converter_decode(struct converter *converter, struct text encoded, struct record *record);

struct converted {
    bool valid, key_valid;
    bool ambiguous; /* it may yet become valid, once the conventions are settled */
    bool keeps;     /* it has an EMPTY_IS_KEPT value for which the column has a default */
    size_t key_length;
};

/* Appends the row's length-prefixed values, as in binary COPY. `fault`, if given, is set for a bad row. */
struct converted converter_convert(struct converter *converter, const struct record *record,
                                   struct buffer *values, struct fault *fault);

/* Appends only the key's values. */
struct converted converter_convert_key(struct converter *converter, struct record record,
                                       struct buffer *values);

/* Runs a codec under the input's conventions or, for a `plain` value, which comes from the settings, under
 * SQL's. */
enum value_result input_encode(struct input_converter *input, const struct codec *codec, struct text text,
                               bool plain, struct buffer *out);

/* With a `key_trigger`, a rejected row may stand for a stored one of another key, which then looks missing.
 */
void fault_doubt_key(struct fault *fault, const struct mapping *mapping);

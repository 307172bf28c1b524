/* The form in which a value travels to PostgreSQL: a column's type, and the codec that makes its bytes. */
#pragma once

#include "common/pg/table.h"
#include "common/value/value.h"

struct value_type {
    const struct table_column *column;
    const struct index_part *key; /* how such values compare, if they are part of the key; else NULL */
    const struct codec *codec;
    bool can_copy;                   /* the codec's bytes are the type's own; otherwise SQL casts them */
    struct spelling *plain_spelling; /* SQL's own, for values from the settings or the database; borrowed */
};

struct value_type value_type_of(const struct table_column *column, const struct index_part *key,
                                struct spelling *plain_spelling);

/* A new conversion for values of this type, in SQL's spelling. */
struct conversion type_conversion(const struct value_type *type);

/* The codec that reads the values or, in an array, the items. */
const struct codec *type_item_codec(const struct value_type *type);

/* Whether SQL's = holds exactly when two converted values have the same bytes. */
bool type_equals_by_bytes(const struct value_type *type);

/* Whether PostgreSQL may still refuse a converted value, for its type or domain. */
bool type_is_judged_in_sql(const struct value_type *type);

/* A value from the settings, as the codec takes it. Absent if it means NULL. */
struct text type_configured_value(const struct value_type *type, const char *text);

/* An SQL expression for a value from the settings, or NULL if the type refuses it. The caller frees it. */
char *type_literal(const struct value_type *type, const char *text);

/* The SQL condition that two expressions are equal as the index judges it. The caller frees it. */
char *sql_equal(const char *left, const struct index_part *part, const char *right);

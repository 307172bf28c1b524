/*
 * A target table, as PostgreSQL's catalogue describes it. The .sql files of this folder do the asking. The
 * description is a snapshot that owns all its strings and is only read afterwards, so threads may share it.
 * Members that are SQL (`sql`, types, collations, conditions) are quoted already; each `name` is not.
 */
#pragma once

#include "common/base/list.h"
#include "common/pg/db.h"
#include "common/pg/sequence.h"

/* What the database's encoding does to the UTF-8 that feedd sends. columns.sql gives these numbers. */
enum encoding {
    ENCODING_UTF8,
    ENCODING_BYTES,       /* SQL_ASCII: it keeps the bytes, and takes each for a character */
    ENCODING_SINGLE_BYTE, /* it lacks most characters */
    ENCODING_MULTIBYTE,   /* it lacks some, and may store two different ones as the same */
};

struct table_column {
    char *name, *sql;
    /* For a domain, the next three lines describe its base type. */
    uint32_t type_oid, element_oid; /* the second is 0 unless it is an array */
    int32_t typmod;
    char *bare_type, *exact_type; /* without and with the typmod */
    char *declared_type;          /* as in CREATE TABLE, so it may be a domain */
    char *collation;              /* " COLLATE x", or "" for the default or none */
    bool is_sent_as_text;         /* its binary form is its text: enums and citext */
    bool not_null, deterministic; /* the second: its collation calls only equal bytes equal */
    enum encoding encoding;
    struct sequence sequence;
    char *rewriting_trigger; /* a trigger that may change its value in a new row; or NULL */
    bool generated, always_identity, automatic; /* automatic: generated, identity or serial */
    char *default_sql;                          /* NULL if it has none */
    bool default_varies;                        /* now(), nextval() and the like */
    char *denied_sequence;                      /* its default's sequence, if this role may not use it */
    bool in_trigger;                            /* a BEFORE trigger names it, and so may set it */
    bool insertable, updatable;                 /* by this role */
};

struct index_part {
    char *column;               /* NULL for an expression */
    char *sql;                  /* the column or expression */
    char *equality, *collation; /* the operator (NULL if it is not one of equality); " COLLATE x" or "" */
    bool deterministic;
};

/* A unique index or an exclusion constraint. */
struct table_index {
    char *name;
    struct index_part *parts;
    size_t part_count;
    struct strings columns; /* those in its parts, expressions and predicate */
    char *predicate;        /* NULL unless it is partial */
    bool nulls_equal;       /* NULLS NOT DISTINCT */
    bool can_be_key;        /* valid, unique, on plain columns, and over the whole table */
};

/* A CHECK or a foreign key. */
struct table_constraint {
    char *name;
    struct strings columns;
    bool is_validated; /* so no stored row breaks it */
    char *parent;      /* the table that a foreign key refers to, as its `sql` */
    char *condition;   /* SQL that is false for a row `s` that breaks it; NULL if we cannot test it */
};

struct table {
    char *sql, *only; /* the qualified name; the same after ONLY, unless it is partitioned */
    char *schema;
    char *router;   /* the trigger that sends new rows to tables that inherit from it; or NULL */
    char *deferral; /* see deferral.sql; or NULL */
    char *shape;    /* changes when its columns do; see TABLE_SHAPE_SQL */
    int64_t estimated_rows;
    bool row_security, has_rules, refers_to_itself, readable;
    bool has_before_trigger;
    char *before_triggers; /* their names, as in "a or b" */
    struct table_column *columns;
    size_t column_count;
    struct table_index *indexes;
    size_t index_count;
    struct table_constraint *constraints;
    size_t constraint_count;
};

/* SQL that computes `shape` from the table's oid. A writer compares the two to notice an ALTER TABLE. */
#define TABLE_SHAPE_SQL(oid)                                                                               \
    "(SELECT string_agg(concat_ws(' ', attrelid, attname, atttypid, atttypmod, attnotnull), ',' ORDER BY " \
    "attnum)"                                                                                              \
    " FROM pg_attribute WHERE attrelid = " oid " AND attnum > 0)"

/* `name` is spelt as in SQL, or exactly as the table is named. A missing table is an ERROR_CONFIG. */
struct table *table_describe(struct db *db, const char *name, struct error *err);
void table_free(struct table *table);
DEFINE_CLEANUP(struct table *, table_free)

/*
 * Finds a column by its exact name, else the only one whose name differs just in case or punctuation.
 * Otherwise gives NULL, with an ERROR_CONFIG that suggests the nearest name.
 */
const struct table_column *table_find_column(const struct table *table, const char *name, struct error *err);

/* The index that makes exactly these columns unique, or NULL. */
const struct table_index *table_find_key(const struct table *table, const struct strings *columns);

/* As table_find_key, but NULL comes with an ERROR_CONFIG. Also checks table_keeps_its_rows. */
const struct table_index *table_require_key(const struct table *table, const struct strings *columns,
                                            struct error *err);

/* Whether the database's encoding may refuse a text. */
bool column_lacks_characters(const struct table_column *column);

/* Fails with an ERROR_CONFIG if a trigger sends new rows to tables that inherit from this one. */
MUST_CHECK bool table_keeps_its_rows(const struct table *table, struct error *err);

/* Whether its type is date, timestamp or timestamptz. */
bool column_is_time(const struct table_column *column);

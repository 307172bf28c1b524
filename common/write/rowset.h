/*
 * Converted rows on their way to a writer, and what the writer says of them. A rowset owns its values, and
 * borrows its records.
 */
#pragma once

#include "common/base/counts.h"
#include "common/chunk/chunk.h"
#include "common/map/converter.h"

struct row {
    struct text record; /* encoded; borrowed */
    uint64_t ordinal, line;
    enum row_hint hint;
    bool keeps;            /* see struct converted */
    size_t offset, length; /* of its COPY tuple in the rowset's values */
    /* The writer's notes. */
    bool absent;  /* its key is not in the table */
    bool vetoed;  /* it differs from the stored row, but a trigger or policy has kept it from being updated */
    bool refused; /* it is dealt with, and not written */
    bool has_ids; /* its lookups are done, so its values are of the stored types */
    bool was_tried;   /* in an earlier round, where a table refers to itself */
    bool made_parent; /* a lookup has created a row for its sake */
    const struct table_constraint *breaks;
};

/* A zeroed one is empty and ready. */
struct rowset {
    struct row *rows;
    size_t count, refused_count;
    int64_t number; /* of its chunk */
    struct buffer values;
};

/* Where a writer's results go. */
struct outcome {
    struct counts counts; /* all but `rejected`, which is for `refuse` to decide */
    bool is_last_try;     /* no row in conflict will get another */
    /* `in_conflict`: only another row stands in its way, or is lacking, and that may yet change. */
    void (*refuse)(struct outcome *outcome, const struct row *row, const struct fault *fault,
                   bool in_conflict);
};

static inline void outcome_refuse(struct outcome *outcome, struct row *row, const struct fault *fault,
                                  bool in_conflict)
{
    row->refused = true;
    outcome->refuse(outcome, row, fault, in_conflict);
}

/* Converts a record and adds it, or refuses it. False if it cannot be decoded. */
MUST_CHECK bool rowset_add(struct rowset *rowset, struct converter *converter, struct text encoded,
                           enum row_hint hint, struct outcome *outcome, struct error *err);

/* Constants and padding can make values far larger than their chunk. */
bool rowset_is_full(const struct rowset *rowset);
void rowset_free(struct rowset *rowset);

/* A row's length-prefixed values. */
struct text rowset_values(const struct rowset *rowset, const struct row *row);

/* One of them, with its length before it. */
struct text rowset_value(const struct rowset *rowset, const struct row *row, size_t column);

/* The feed's own text for a column; it lives as long as the row's record. */
struct text row_text(const struct row *row, const struct mapping *mapping,
                     const struct mapped_column *mapped);

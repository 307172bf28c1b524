/* Keeps sequences ahead of the ids that rows bring with them, so that the application can still insert. */
#pragma once

#include "common/write/postgres/arrays.h"
#include "common/write/rowset.h"

/* Whether the column has a sequence that this role can move. */
bool ids_have_sequence(const struct value_type *type);

/* `ids` has one such column, with the values that have been written to it. */
MUST_CHECK bool ids_note(struct arrays *ids, struct db *db, struct error *err);

/* The same for each such column of a rowset that has been written, with these `counts`. */
MUST_CHECK bool ids_note_rowset(const struct mapping *mapping, struct db *db, const struct rowset *rowset,
                                const struct counts *counts, struct error *err);

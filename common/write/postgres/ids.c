#include "common/write/postgres/ids.h"

bool ids_have_sequence(const struct value_type *type)
{
    return type->column->sequence.may_draw;
}

bool ids_note(struct arrays *ids, struct db *db, struct error *err)
{
    if (!ids->rows)
        return true;
    const struct sequence *sequence = &ids->types->column->sequence;
    PIECE rows = arrays_table(ids->types, 1);
    PIECE sql = sequence_furthest_sql(sequence, rows);
    DB_RESULT furthest = arrays_query(ids, db, sql, err);
    return furthest && sequence_advance(sequence, db, furthest, err);
}

static bool note_column(const struct mapping *mapping, size_t column, struct db *db,
                        const struct rowset *rowset, struct error *err)
{
    enum mode mode = mapping->resource->mode;
    CLEANUP(arrays_free) struct arrays ids = arrays_for(&mapping->stored[column], 1);
    for (size_t i = 0; i < rowset->count; i++) {
        const struct row *row = &rowset->rows[i];
        bool is_skipped = row->vetoed || mode == (row->absent ? MODE_UPDATE : MODE_INSERT);
        if (!row->refused && !is_skipped)
            arrays_add(&ids, (uint32_t)i, rowset_value(rowset, row, column));
    }
    return ids_note(&ids, db, err);
}

bool ids_note_rowset(const struct mapping *mapping, struct db *db, const struct rowset *rowset,
                     const struct counts *counts, struct error *err)
{
    for (size_t i = 0; i < mapping->column_count; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        bool is_written = counts->inserted || (counts->updated && mapped_is_updated(mapping, mapped));
        if (is_written && ids_have_sequence(mapped->stored) && !note_column(mapping, i, db, rowset, err))
            return false;
    }
    return true;
}

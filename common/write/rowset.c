#include "common/write/rowset.h"

enum { FULL_BYTES = 2 * CHUNK_TARGET_BYTES, FULL_ROWS = 20000 };

bool rowset_add(struct rowset *rowset, struct converter *converter, struct text encoded, enum row_hint hint,
                struct outcome *outcome, struct error *err)
{
    const struct mapping *mapping = converter->mapping;
    struct record record;
    if (!converter_decode(converter, encoded, &record))
        return fail(err, ERROR_FAILED, "a row does not fit its run's columns; run the import again");
    struct row row = { encoded, record.ordinal, record.line, hint, .offset = rowset->values.length };
    struct fault fault;
    buffer_add_u16(&rowset->values, (uint16_t)mapping->column_count);
    struct converted converted = converter_convert(converter, &record, &rowset->values, &fault);
    if (converted.valid && hint == ROW_CONTESTED)
        fault_set(&fault, NULL, text_of(NULL), "an earlier row claims the same unique value");
    if (!converted.valid || hint == ROW_CONTESTED) {
        rowset->values.length = row.offset;
        rowset->refused_count++;
        outcome->refuse(outcome, &row, &fault, converted.valid);
        return true;
    }
    row.keeps = converted.keeps;
    row.has_ids = !mapping->has_lookups;
    row.length = rowset->values.length - row.offset;
    *APPEND(rowset->rows, rowset->count) = row;
    return true;
}

bool rowset_is_full(const struct rowset *rowset)
{
    return rowset->values.length >= FULL_BYTES || rowset->count + rowset->refused_count >= FULL_ROWS;
}

void rowset_free(struct rowset *rowset)
{
    free(rowset->rows);
    buffer_free(&rowset->values);
    *rowset = (struct rowset){ 0 };
}

struct text rowset_values(const struct rowset *rowset, const struct row *row)
{
    return (struct text){ rowset->values.data + row->offset + sizeof(uint16_t),
                          row->length - sizeof(uint16_t) };
}

struct text rowset_value(const struct rowset *rowset, const struct row *row, size_t column)
{
    struct text values = rowset_values(rowset, row);
    for (size_t i = 0; i < column; i++)
        copy_take_value(&values);
    return copy_take_prefixed(&values);
}

struct text row_text(const struct row *row, const struct mapping *mapping, const struct mapped_column *mapped)
{
    CLEANUP(freep) struct text *fields = allocate(mapping->fields.count, sizeof *fields);
    struct record record = { .fields = fields };
    if (mapped->input->field == NOT_FOUND || !record_decode(row->record, mapping->fields.count, &record))
        return text_of(mapped->input->settings->value);
    return record.fields[mapped->input->field];
}

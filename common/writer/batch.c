#include "common/writer/batch.h"

enum { FULL_BYTES = 2 * CHUNK_TARGET_BYTES, FULL_ROWS = 20000 };

bool batch_add(struct batch *batch, struct mapping *mapping, struct text encoded, enum row_hint hint,
               struct outcome *outcome, struct error *err)
{
    struct record record = { .fields = mapping->scratch };
    if (!record_decode(encoded, mapping->fields.count, &record))
        return fail(err, ERROR_FAILED, "a row does not fit its run's columns; run the import again");
    struct row row = { encoded, record.ordinal, record.line, hint, .offset = batch->values.length };
    struct fault fault;
    buffer_add_u16(&batch->values, (uint16_t)mapping->column_count);
    struct converted converted = mapping_convert(mapping, &record, &batch->values, &fault);
    if (converted.valid && hint == ROW_CONTESTED)
        fault_set(&fault, NULL, text_of(NULL), "an earlier row claims the same unique value");
    if (!converted.valid || hint == ROW_CONTESTED) {
        batch->values.length = row.offset;
        batch->refused_count++;
        outcome->refuse(outcome, &row, &fault, converted.valid);
        return true;
    }
    row.keeps = converted.keeps;
    row.has_ids = mapping->stored == mapping;
    row.length = batch->values.length - row.offset;
    *APPEND(batch->rows, batch->count) = row;
    return true;
}

bool batch_is_full(const struct batch *batch)
{
    return batch->values.length >= FULL_BYTES || batch->count + batch->refused_count >= FULL_ROWS;
}

void batch_free(struct batch *batch)
{
    free(batch->rows);
    buffer_free(&batch->values);
    *batch = (struct batch){ 0 };
}

struct text batch_values(const struct batch *batch, const struct row *row)
{
    return (struct text){ batch->values.data + row->offset + sizeof(uint16_t),
                          row->length - sizeof(uint16_t) };
}

struct text batch_value(const struct batch *batch, const struct row *row, size_t column)
{
    struct text values = batch_values(batch, row);
    for (size_t i = 0; i < column; i++)
        copy_take_value(&values);
    return copy_take_prefixed(&values);
}

struct text row_text(const struct row *row, const struct mapping *mapping, const struct mapped_column *mapped)
{
    struct record record = { .fields = mapping->scratch };
    if (mapped->field == NOT_FOUND || !record_decode(row->record, mapping->fields.count, &record))
        return text_of(mapped->settings->value);
    return record.fields[mapped->field];
}

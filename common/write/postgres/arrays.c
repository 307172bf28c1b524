#include "common/write/postgres/arrays.h"

enum { LENGTH_AT = 3 * sizeof(uint32_t) };

struct arrays arrays_for(const struct value_type *types, size_t count)
{
    struct arrays arrays = { types, count, .buffers = allocate(count + 1, sizeof(struct buffer)) };
    for (size_t i = 0; i <= count; i++) {
        const uint32_t header[] = { 1 /* dimension */, 1 /* may hold NULL */,
                                    i ? types[i - 1].codec->oid : OID_INT4, 0 /* length */,
                                    1 /* lower bound */ };
        for (size_t j = 0; j < COUNT_OF(header); j++)
            buffer_add_u32(&arrays.buffers[i], header[j]);
    }
    return arrays;
}

void arrays_add(struct arrays *arrays, uint32_t number, struct text values)
{
    arrays->rows++;
    arrays->bytes += values.length;
    buffer_add_u32(&arrays->buffers[0], sizeof number);
    buffer_add_u32(&arrays->buffers[0], number);
    for (size_t i = 1; i <= arrays->column_count; i++)
        copy_add_value(&arrays->buffers[i], copy_take_value(&values));
}

PGresult *arrays_query(struct arrays *arrays, struct db *db, const char *sql, struct error *err)
{
    CLEANUP(freep) struct db_param *params = allocate(arrays->column_count + 1, sizeof *params);
    for (size_t i = 0; i <= arrays->column_count; i++) {
        store_u32(arrays->buffers[i].data + LENGTH_AT, (uint32_t)arrays->rows);
        params[i] = (struct db_param){ buffer_text(&arrays->buffers[i]),
                                       i ? arrays->types[i - 1].codec->array_oid : OID_INT4_ARRAY };
    }
    return db_query_params(db, sql, params, arrays->column_count + 1, err);
}

PGresult *arrays_try_query(struct arrays *arrays, struct db *db, const char *sql, struct error *err)
{
    if (!db_savepoint_begin(db, err))
        return NULL;
    DB_RESULT result = arrays_query(arrays, db, sql, err);
    return db_savepoint_end(db, result != NULL, err) ? TAKE(result) : NULL;
}

void arrays_free(struct arrays *arrays)
{
    for (size_t i = 0; i <= arrays->column_count; i++)
        buffer_free(&arrays->buffers[i]);
    free(arrays->buffers);
}

char *arrays_typed(const struct value_type *type, const char *sent)
{
    const struct table_column *column = type->column;
    if (type->codec->oid == column->type_oid)
        return string_copy(sent);
    if (column->typmod < 0)
        return string_format("%s::%s", sent, column->bare_type);
    /* A cast to varchar(3)[] or bit(3) would cut a value short. Like COPY, this calls the input function. */
    return string_format("(SELECT v FROM json_to_record(json_build_object('v', %s)) AS x(v %s))", sent,
                         column->exact_type);
}

char *arrays_table(const struct value_type *types, size_t count)
{
    SQL sent = { 0 }, typed = { 0 };
    for (size_t i = 0; i < count; i++) {
        PIECE name = string_format("r%zu", i);
        PIECE value = arrays_typed(&types[i], name);
        buffer_printf(&sent, ", unnest((SELECT $%zu)) AS %s", i + 2, name);
        buffer_printf(&typed, ", %s AS c%zu", value, i);
    }
    return string_format("(SELECT n%s FROM (SELECT unnest((SELECT $1)) AS n%s) sent) s",
                         buffer_string(&typed), buffer_string(&sent));
}

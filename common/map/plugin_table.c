#include "common/map/plugin_table.h"

static const struct {
    const char *name, *sql;
    uint32_t oid;
} types[] = {
    [FEEDD_TEXT] = { "text", "text", OID_TEXT },   [FEEDD_BOOLEAN] = { "boolean", "boolean", 16 },
    [FEEDD_INTEGER] = { "integer", "bigint", 20 }, [FEEDD_NUMERIC] = { "numeric", "numeric", OID_NUMERIC },
    [FEEDD_DATE] = { "date", "date", 1082 },       [FEEDD_TIMESTAMP] = { "timestamp", "timestamptz", 1184 },
    [FEEDD_JSON] = { "json", "json", OID_JSON },
};

enum feedd_type plugin_type_of(const struct table_column *column)
{
    enum feedd_type type = FEEDD_TEXT;
    while (types[type].oid != column->type_oid)
        type++;
    return type;
}

static void add_column(struct table *table, const char *name, const char *type_name)
{
    enum feedd_type type = FEEDD_TEXT;
    while (type_name && strcmp(types[type].name, type_name) != 0)
        type++;
    *APPEND(table->columns, table->column_count) = (struct table_column){
        .name = string_copy(name),
        .sql = db_identifier("", name),
        .type_oid = types[type].oid,
        .typmod = -1,
        .bare_type = string_copy(types[type].sql),
        .exact_type = string_copy(types[type].sql),
        .declared_type = string_copy(types[type].sql),
        .deterministic = true,
        .insertable = true,
        .updatable = true,
    };
}

/* Without a key, the index has no parts, and no row overrules another. */
static struct table *finish(struct table *unfinished, const struct resource *resource, struct error *err)
{
    CLEANUP(table_freep) struct table *table = unfinished;
    table->sql = string_format("writer %s", resource->writer);
    table->readable = true;
    struct table_index *index = APPEND(table->indexes, table->index_count);
    *index = (struct table_index){ .name = string_copy("key"), .can_be_key = true };
    for (size_t i = 0; i < resource->key.count; i++) {
        const struct table_column *column = table_find_column(table, resource->key.items[i], err);
        if (!column) {
            error_set(err, resource->columns.count ? ERROR_CONFIG : ERROR_FAILED,
                      "the key \"%s\" is not among the %s", resource->key.items[i],
                      resource->columns.count ? "columns" : "feed's fields");
            return NULL;
        }
        strings_add(&index->columns, column->name);
        *APPEND(index->parts, index->part_count) =
            (struct index_part){ string_copy(column->name), string_copy(column->sql), string_copy("="),
                                 string_copy(""), true };
    }
    return TAKE(table);
}

struct table *table_of_resource(struct db *db, const struct resource *resource, struct error *err)
{
    if (!resource->writer)
        return table_describe(db, resource->table, err);
    struct table *table = allocate(1, sizeof *table);
    for (size_t i = 0; i < resource->columns.count; i++)
        add_column(table, resource->columns.items[i].column, resource->columns.items[i].type);
    for (size_t i = 0; i < resource->key.count && !resource->columns.count; i++)
        add_column(table, resource->key.items[i], NULL);
    return finish(table, resource, err);
}

struct table *table_of_names(const struct resource *resource, const struct feed_header *header,
                             struct error *err)
{
    struct table *table = allocate(1, sizeof *table);
    for (size_t i = 0; i < header->count; i++)
        if (*header->names[i] && !(feed_has_structure(header) && strchr(header->names[i], '/')))
            add_column(table, header->names[i], NULL);
    return finish(table, resource, err);
}

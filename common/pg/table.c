#include "common/pg/table.h"

static const char table_sql[] = {
#include "common/pg/table.sql.inc"
};
static const char columns_sql[] = {
#include "common/pg/columns.sql.inc"
};
static const char indexes_sql[] = {
#include "common/pg/indexes.sql.inc"
};
static const char constraints_sql[] = {
#include "common/pg/constraints.sql.inc"
};
static const char routing_sql[] = {
#include "common/pg/routing.sql.inc"
};
static const char deferral_sql[] = {
#include "common/pg/deferral.sql.inc"
};

/* Indexes and constraints come as a row for each part. This tells the first row of each. */
static bool starts_group(const PGresult *result, int row)
{
    return row == 0 || strcmp(db_string(result, row, "name"), db_string(result, row - 1, "name")) != 0;
}

static void add_column(struct table *table, const PGresult *result, int row)
{
    *APPEND(table->columns, table->column_count) = (struct table_column){
        .name = db_string_copy(result, row, "name"),
        .sql = db_string_copy(result, row, "sql"),
        .type_oid = (uint32_t)db_int(result, row, "type"),
        .element_oid = (uint32_t)db_int(result, row, "element"),
        .typmod = (int32_t)db_int(result, row, "typmod"),
        .bare_type = db_string_copy(result, row, "bare_type"),
        .exact_type = db_string_copy(result, row, "exact_type"),
        .declared_type = db_string_copy(result, row, "declared_type"),
        .collation = db_string_copy(result, row, "collation_sql"),
        .is_sent_as_text = db_bool(result, row, "is_sent_as_text"),
        .not_null = db_bool(result, row, "not_null"),
        .deterministic = db_bool(result, row, "deterministic"),
        .generated = db_bool(result, row, "generated"),
        .always_identity = db_bool(result, row, "always_identity"),
        .automatic = db_bool(result, row, "automatic"),
        .default_sql = db_string_copy(result, row, "default_sql"),
        .default_varies = db_bool(result, row, "default_varies"),
        .denied_sequence = db_string_copy(result, row, "denied_sequence"),
        .encoding = (enum encoding)db_int(result, row, "encoding"),
        .sequence = { db_string_copy(result, row, "sequence"), (uint32_t)db_int(result, row, "sequence_oid"),
                      db_bool(result, row, "may_draw"), db_bool(result, row, "may_set") },
        .rewriting_trigger = db_string_copy(result, row, "rewriting_trigger"),
        .in_trigger = db_bool(result, row, "in_trigger"),
        .insertable = db_bool(result, row, "insertable"),
        .updatable = db_bool(result, row, "updatable"),
    };
}

static void add_index_part(struct table *table, const PGresult *result, int row)
{
    if (starts_group(result, row))
        *APPEND(table->indexes, table->index_count) = (struct table_index){
            .name = db_string_copy(result, row, "name"),
            .predicate = db_string_copy(result, row, "predicate"),
            .nulls_equal = db_bool(result, row, "nulls_equal"),
            .can_be_key = db_bool(result, row, "can_be_key"),
        };
    struct table_index *index = &table->indexes[table->index_count - 1];
    if (db_string(result, row, "column_name"))
        strings_intern(&index->columns, db_string(result, row, "column_name"));
    if (db_string(result, row, "sql"))
        *APPEND(index->parts, index->part_count) = (struct index_part){
            .column = db_string_copy(result, row, "column_name"),
            .sql = db_string_copy(result, row, "sql"),
            .equality = db_string_copy(result, row, "equality"),
            .collation = db_string_copy(result, row, "collation_sql"),
            .deterministic = db_bool(result, row, "deterministic"),
        };
}

static void add_constraint_column(struct table *table, const PGresult *result, int row)
{
    if (starts_group(result, row))
        *APPEND(table->constraints, table->constraint_count) = (struct table_constraint){
            .name = db_string_copy(result, row, "name"),
            .is_validated = db_bool(result, row, "is_validated"),
            .parent = db_string_copy(result, row, "parent"),
            .condition = db_string_copy(result, row, "condition"),
        };
    strings_add(&table->constraints[table->constraint_count - 1].columns,
                db_string(result, row, "column_name"));
}

static const struct {
    const char *sql;
    void (*take_row)(struct table *table, const PGresult *result, int row);
} details[] = {
    { columns_sql, add_column },
    { indexes_sql, add_index_part },
    { constraints_sql, add_constraint_column },
};

static PGresult *find_table(struct db *db, const char *name, struct error *err)
{
    DB_RESULT found = db_query(db, err, table_sql, DB_TEXT(name));
    bool misspelt = !found && db_failed_with(db, "22023"); /* from parse_ident */
    if (misspelt || (found && PQntuples(found) == 0))
        error_set(err, ERROR_CONFIG, "table %s does not exist; create it, or correct the name or its schema",
                  name);
    else if (!found && err->kind == ERROR_FAILED)
        error_set(err, ERROR_CONFIG, "table %s: %s", name, err->message);
    else if (found && !strchr("rp", *db_string(found, 0, "relkind")))
        error_set(err, ERROR_CONFIG, "%s is not a table; name the table that holds the rows", name);
    else
        return TAKE(found);
    return NULL;
}

/*
 * Runs a catalogue query without jit: the planner overestimates these queries, and would spend half a second
 * compiling them. SET LOCAL must be in the same script, which takes no parameters, so $1 is pasted in.
 */
static PGresult *ask_catalogue(struct db *db, const char *sql, const char *oid, struct error *err)
{
    SQL filled = { 0 };
    for (const char *at; (at = strstr(sql, "$1")); sql = at + strlen("$1"))
        buffer_printf(&filled, "%.*s'%s'::oid", (int)(at - sql), sql, oid);
    return db_script(db, err, "SET LOCAL jit = off; %s%s", buffer_string(&filled), sql);
}

static bool read_traits(struct db *db, struct table *table, const char *oid, struct error *err)
{
    PIECE sql = string_format("SELECT " TABLE_SHAPE_SQL("$1") " AS shape, (%s) AS router, (%s) AS deferral",
                              routing_sql, deferral_sql);
    DB_RESULT result = ask_catalogue(db, sql, oid, err);
    if (!result)
        return false;
    table->shape = db_string_copy(result, 0, "shape");
    table->router = db_string_copy(result, 0, "router");
    table->deferral = db_string_copy(result, 0, "deferral");
    return true;
}

struct table *table_describe(struct db *db, const char *name, struct error *err)
{
    DB_RESULT found = find_table(db, name, err);
    if (!found)
        return NULL;
    CLEANUP(table_freep) struct table *table = allocate(1, sizeof *table);
    *table = (struct table){
        .sql = db_string_copy(found, 0, "sql"),
        .only = string_format("%s%s", *db_string(found, 0, "relkind") == 'p' ? "" : "ONLY ",
                              db_string(found, 0, "sql")),
        .schema = db_string_copy(found, 0, "schema"),
        .estimated_rows = db_int(found, 0, "estimated_rows"),
        .row_security = db_bool(found, 0, "row_security"),
        .readable = db_bool(found, 0, "readable"),
        .has_rules = db_bool(found, 0, "has_rules"),
        .refers_to_itself = db_bool(found, 0, "refers_to_itself"),
        .before_triggers = db_string_copy(found, 0, "before_triggers"),
        .has_before_trigger = db_string(found, 0, "before_triggers") != NULL,
    };
    /*
     * The shape is read first. After an ALTER TABLE in between it is then out of date, so the change is seen.
     */
    if (!read_traits(db, table, db_string(found, 0, "oid"), err))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        DB_RESULT result = ask_catalogue(db, details[i].sql, db_string(found, 0, "oid"), err);
        if (!result)
            return NULL;
        for (int row = 0; row < PQntuples(result); row++)
            details[i].take_row(table, result, row);
    }
    return TAKE(table);
}

static void free_column(struct table_column *column)
{
    free(column->name);
    free(column->sql);
    free(column->bare_type);
    free(column->exact_type);
    free(column->declared_type);
    free(column->collation);
    free(column->default_sql);
    free(column->denied_sequence);
    free(column->sequence.sql);
    free(column->rewriting_trigger);
}

static void free_index(struct table_index *index)
{
    for (struct index_part *part = index->parts; part < index->parts + index->part_count; part++) {
        free(part->column);
        free(part->sql);
        free(part->equality);
        free(part->collation);
    }
    free(index->parts);
    free(index->name);
    free(index->predicate);
    strings_free(&index->columns);
}

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        free_column(&table->columns[i]);
    for (size_t i = 0; i < table->index_count; i++)
        free_index(&table->indexes[i]);
    for (size_t i = 0; i < table->constraint_count; i++) {
        free(table->constraints[i].name);
        free(table->constraints[i].condition);
        free(table->constraints[i].parent);
        strings_free(&table->constraints[i].columns);
    }
    free(table->columns);
    free(table->indexes);
    free(table->constraints);
    free(table->before_triggers);
    free(table->sql);
    free(table->only);
    free(table->schema);
    free(table->router);
    free(table->deferral);
    free(table->shape);
    free(table);
}

const struct table_column *table_find_column(const struct table *table, const char *name, struct error *err)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    CLEANUP(freep) char *wanted = name_fold(name);
    const struct table_column *alike = NULL;
    const char *nearest = NULL;
    size_t alike_count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        CLEANUP(freep) char *folded = name_fold(table->columns[i].name);
        if (strcmp(folded, wanted) == 0 && ++alike_count)
            alike = &table->columns[i];
        name_keep_nearest(name, table->columns[i].name, &nearest);
    }
    if (alike_count == 1)
        return alike;
    error_set(err, ERROR_CONFIG, "table %s has no column \"%s\"; did you mean \"%s\"?", table->sql, name,
              nearest ? nearest : "");
    return NULL;
}

const struct table_index *table_find_key(const struct table *table, const struct strings *columns)
{
    const struct table_index *found = NULL;
    for (size_t i = 0; i < table->index_count; i++) {
        const struct table_index *index = &table->indexes[i];
        bool fits = index->can_be_key && index->columns.count == columns->count &&
                    index->part_count == columns->count && strings_has_all(&index->columns, columns);
        if (fits && (!found || index->nulls_equal))
            found = index;
    }
    return found;
}

bool table_keeps_its_rows(const struct table *table, struct error *err)
{
    return !table->router ||
           fail(err, ERROR_CONFIG,
                "trigger %s sends the new rows of table %s to tables that inherit from it, where no index "
                "keeps a key unique across them; name one of those tables instead, or use PARTITION BY",
                table->router, table->sql);
}

const struct table_index *table_require_key(const struct table *table, const struct strings *columns,
                                            struct error *err)
{
    if (!table_keeps_its_rows(table, err))
        return NULL;
    const struct table_index *index = table_find_key(table, columns);
    CLEANUP(freep) char *list = strings_join(columns);
    if (!index)
        error_set(
            err, ERROR_CONFIG,
            "table %s has no unique index on exactly the key (%s), partial and expression indexes aside; "
            "correct key, or CREATE UNIQUE INDEX ON %s (%s)",
            table->sql, list, table->sql, list);
    return index;
}

bool column_lacks_characters(const struct table_column *column)
{
    return column->encoding == ENCODING_SINGLE_BYTE || column->encoding == ENCODING_MULTIBYTE;
}

bool column_is_time(const struct table_column *column)
{
    return strncmp(column->bare_type, "timestamp", strlen("timestamp")) == 0 ||
           strcmp(column->bare_type, "date") == 0;
}

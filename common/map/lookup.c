#include "common/map/lookup.h"

static bool add_match(struct db *db, struct lookup *lookup, const struct strings *match, struct error *err)
{
    CLEANUP(buffer_free) struct buffer condition = { 0 }, columns = { 0 }, values = { 0 };
    for (size_t i = 0; i < match->count; i += 2) {
        const struct table_column *column = table_find_column(lookup->table, match->items[i], err);
        if (!column)
            return false;
        CLEANUP(freep) char *literal = db_literal(match->items[i + 1]);
        strings_intern(&lookup->read, column->name);
        buffer_printf(&condition, " AND %s = %s::%s", column->sql, literal, column->bare_type);
        buffer_printf(&columns, ", %s", column->sql);
        buffer_printf(&values, ", %s::%s", literal, column->bare_type);
    }
    lookup->match_columns = string_copy(buffer_string(&columns));
    lookup->match_values = string_copy(buffer_string(&values));
    lookup->rows = string_format(
        "(SELECT %s::%s AS " LOOKUP_BY ", %s AS " LOOKUP_TAKE " FROM %s WHERE true%s)", lookup->by->sql,
        lookup->by->bare_type, lookup->take->sql, lookup->table->only, buffer_string(&condition));
    /* Shows a value of the wrong type, or a missing privilege. */
    if (db_done(db_script(db, err, "SELECT FROM %s p LIMIT 0", lookup->rows)))
        return true;
    if (err->kind == ERROR_ROW || err->kind == ERROR_FAILED)
        err->kind = ERROR_CONFIG;
    return false;
}

/* The column's part in an index by which it is unique among the rows that `match` allows. */
static const struct index_part *unique_part(const struct table *table, const struct table_column *column,
                                            const struct strings *match)
{
    for (const struct table_index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        const struct index_part *found = NULL;
        size_t fixed = 0;
        for (size_t i = 0; i < index->part_count && index->can_be_key; i++) {
            if (strcmp(index->parts[i].column, column->name) == 0)
                found = &index->parts[i];
            else
                fixed += strings_has(match, index->parts[i].column);
        }
        if (found && fixed + 1 == index->part_count)
            return found;
    }
    return NULL;
}

static bool require_unique(const struct lookup *lookup, const struct table_column *column, struct error *err)
{
    return unique_part(lookup->table, column, &lookup->read) ||
           fail(err, ERROR_CONFIG,
                "%s is not unique in table %s; set match, or CREATE UNIQUE INDEX ON %s (%s%s)", column->name,
                lookup->table->sql, lookup->table->sql, column->sql, lookup->match_columns);
}

static bool check_creatable(const struct lookup *lookup, struct error *err)
{
    const struct table *table = lookup->table;
    if (!lookup->by->insertable)
        return fail(err, ERROR_CONFIG, "permission denied for table %s; GRANT INSERT ON %s to this role",
                    table->sql, table->sql);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct table_column *column = &table->columns[i];
        if (column == lookup->by || strings_has(&lookup->read, column->name))
            continue;
        if (column->denied_sequence)
            return fail(err, ERROR_CONFIG,
                        "permission denied for sequence %s; GRANT USAGE ON SEQUENCE %s to this role",
                        column->denied_sequence, column->denied_sequence);
        if (column->not_null && !column->default_sql && !table->has_before_trigger)
            return fail(err, ERROR_CONFIG,
                        "create cannot add rows to %s, whose column %s needs a value; give it a default",
                        table->sql, column->name);
    }
    return true;
}

/* The natural key is read as its own type, but is empty or not by the rules of the column that gets its id.
 */
static void describe_natural_key(struct lookup *lookup, const struct table_column *own)
{
    lookup->fed = *lookup->by;
    lookup->fed.name = own->name;
    lookup->fed.sql = own->sql;
    lookup->fed.not_null = own->not_null;
    /* Its default is an id, which only SQL can fill in. */
    lookup->fed.default_sql = own->default_sql;
    lookup->fed.default_varies = true;
}

bool lookup_attach(struct db *db, struct mapped_column *mapped, struct lookup_settings *settings,
                   const struct table *own, struct error *err)
{
    struct lookup *lookup = mapped->lookup = allocate(1, sizeof *lookup);
    lookup->table = table_describe(db, settings->table, err);
    lookup->by = lookup->table && table_keeps_its_rows(lookup->table, err)
                     ? table_find_column(lookup->table, settings->by, err)
                     : NULL;
    lookup->take = lookup->by ? table_find_column(lookup->table, settings->take, err) : NULL;
    /* Two natural keys for one id would be two keys in the feed, but one in the table. */
    if (!lookup->take || !add_match(db, lookup, &settings->match, err) ||
        !require_unique(lookup, lookup->by, err) ||
        (mapped->key && !require_unique(lookup, lookup->take, err)) ||
        (settings->create && !check_creatable(lookup, err)))
        return false;
    lookup->part = unique_part(lookup->table, lookup->by, &lookup->read);
    lookup->has_aliases = !unique_part(lookup->table, lookup->take, &lookup->read);
    lookup->is_of_own_table = strcmp(lookup->table->sql, own->sql) == 0;
    lookup->creates = settings->create;
    strings_intern(&lookup->read, lookup->by->name);
    strings_intern(&lookup->read, lookup->take->name);
    /* A consumer's search path may be another. */
    free(settings->table);
    settings->table = string_copy(lookup->table->sql);
    describe_natural_key(lookup, mapped->column);
    return true;
}

void lookup_free(struct lookup *lookup)
{
    if (!lookup)
        return;
    table_freep(&lookup->table);
    free(lookup->rows);
    free(lookup->match_columns);
    free(lookup->match_values);
    strings_free(&lookup->read);
    free(lookup);
}

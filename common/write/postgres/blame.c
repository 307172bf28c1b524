/* Which column, and which of the feed's values, a server's refusal is about. */
#include "common/write/postgres/attempt.h"
#include "common/write/postgres/statements.h"

bool blame_cast(struct slice slice, const struct mapped_column **column, struct error *err)
{
    const struct mapping *mapping = slice.writer->mapping;
    *column = NULL;
    for (size_t i = 0; i < mapping->column_count && !*column; i++) {
        const struct mapped_column *mapped = &mapping->columns[i];
        if (!type_is_judged_in_sql(mapped->stored))
            continue;
        CLEANUP(freep) char *sql = statement_cast(mapping, i);
        struct error failure;
        if (db_done(slice_try_query(slice, sql, &failure)))
            continue;
        if (failure.kind != ERROR_ROW && failure.kind != ERROR_FAILED)
            return fail(err, failure.kind, "%s", failure.message);
        *column = mapped;
    }
    return true;
}

/* Of a constraint's columns, the first that the feed fills; one outside the key is the likelier culprit. */
static const struct mapped_column *likeliest(const struct mapping *mapping, const struct strings *columns)
{
    const struct mapped_column *found = NULL;
    for (size_t i = 0; i < columns->count; i++) {
        const struct mapped_column *mapped = mapping_find(mapping, columns->items[i]);
        if (mapped && mapped->input->field != NOT_FOUND && (!found || (found->key && !mapped->key)))
            found = mapped;
    }
    return found;
}

static const struct table_index *find_index(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->index_count; i++)
        if (strcmp(table->indexes[i].name, name) == 0)
            return &table->indexes[i];
    return NULL;
}

static void describe(const struct mapping *mapping, const struct row *row, const struct mapped_column *mapped,
                     const char *cause, struct fault *fault)
{
    struct text value = mapped ? row_text(row, mapping, mapped) : text_of(NULL);
    fault_set(fault, mapped ? mapped->column->name : NULL, value, "%s%s", value.data ? "is refused: " : "",
              cause);
}

bool blame_row(struct slice slice, const struct refusal *refusal, const struct error *cause,
               struct fault *fault, struct error *err)
{
    const struct mapping *mapping = slice.writer->mapping;
    for (size_t i = 0; i < mapping->table->constraint_count; i++)
        if (strcmp(mapping->table->constraints[i].name, refusal->constraint) == 0) {
            blame_constraint(mapping, slice.rows[0], &mapping->table->constraints[i], fault);
            return true;
        }
    const struct table_index *index = find_index(mapping->table, refusal->constraint);
    const struct mapped_column *mapped = index ? likeliest(mapping, &index->columns) : NULL, *uncast = NULL;
    if (!mapped && !*refusal->column && !blame_cast(slice, &uncast, err))
        return false;
    PIECE key_rewritten =
        mapping->table->has_before_trigger && index == mapping->key_index
            ? string_format("trigger %s turns it into another row's key; give the key as the table stores it",
                            mapping->key_trigger ?: mapping->table->before_triggers)
            : NULL;
    describe(mapping, slice.rows[0], mapped ? mapped : uncast, key_rewritten ?: cause->message, fault);
    fault->hides_key = key_rewritten || (!mapped && uncast && uncast->key);
    /* The server's message quotes the value, which would keep like rejects apart. */
    if (uncast)
        snprintf(fault->reason, sizeof fault->reason, "is not a valid %s", uncast->column->declared_type);
    struct error ignored;
    const struct table_column *named = table_find_column(mapping->table, refusal->column, &ignored);
    if (*refusal->column && named)
        fault->column = named->name;
    /* Other details only repeat the row. */
    if (*refusal->detail && !fault->column) {
        CLEANUP(freep) char *message = string_format("%s (%s)", fault->message, refusal->detail);
        text_show_in(text_of(message), fault->message, sizeof fault->message);
    }
    return true;
}

void blame_constraint(const struct mapping *mapping, const struct row *row,
                      const struct table_constraint *broken, struct fault *fault)
{
    CLEANUP(freep)
    char *cause = string_format("it violates %s constraint \"%s\"", broken->parent ? "foreign key" : "check",
                                broken->name);
    describe(mapping, row, likeliest(mapping, &broken->columns), cause, fault);
}

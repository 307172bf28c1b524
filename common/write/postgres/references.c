#include "common/write/postgres/references.h"

#include "common/base/bisect.h"
#include "common/map/lookup.h"
#include "common/pg/write.h"
#include "common/write/postgres/ids.h"
#include "common/write/postgres/statements.h"

#include <xxhash.h>

/* One of the different natural keys in a column. */
struct natural_key {
    struct text value;       /* with its length before it */
    size_t id_at, id_length; /* likewise, in `ids`; the length is 0 until it is found */
    char *refusal;           /* why it could not be looked up or created */
    bool is_coming;          /* it is the key of another row in this rowset, which may yet be written */
};

struct reference {
    const struct mapped_column *mapped;
    struct natural_key *names;
    size_t name_count;
    struct natural_key **of_row; /* for each row, its name; NULL if it has none */
    struct buffer ids;
};

struct references {
    struct reference *all;
    size_t count;
};

static void references_free(struct references *references)
{
    for (struct reference *reference = references->all; reference < references->all + references->count;
         reference++) {
        for (size_t i = 0; i < reference->name_count; i++)
            free(reference->names[i].refusal);
        free(reference->names);
        free(reference->of_row);
        buffer_free(&reference->ids);
    }
    free(references->all);
}

static bool is_open(const struct row *row)
{
    return !row->has_ids && !row->refused;
}

static struct natural_key **find_slot(struct natural_key **slots, size_t size, struct text value)
{
    size_t at = XXH3_64bits(value.data, value.length) % size;
    while (slots[at] && (slots[at]->value.length != value.length ||
                         memcmp(slots[at]->value.data, value.data, value.length) != 0))
        at = (at + 1) % size;
    return &slots[at];
}

/* Lists the column's different natural keys, so that each is looked up once. */
static void collect_names(struct reference *reference, const struct mapping *mapping,
                          const struct rowset *rowset)
{
    size_t size = 2 * rowset->count + 1;
    CLEANUP(freep) struct natural_key **slots = allocate(size, sizeof(struct natural_key *));
    reference->of_row = allocate(rowset->count, sizeof(struct natural_key *));
    reference->names = allocate(rowset->count, sizeof *reference->names);
    for (size_t i = 0; i < rowset->count; i++) {
        struct text value =
            rowset_value(rowset, &rowset->rows[i], (size_t)(reference->mapped - mapping->columns));
        if (!is_open(&rowset->rows[i]) || load_u32(value.data) == UINT32_MAX)
            continue;
        struct natural_key **slot = find_slot(slots, size, value);
        if (!*slot) {
            *slot = &reference->names[reference->name_count++];
            (*slot)->value = value;
        }
        reference->of_row[i] = *slot;
    }
    const struct lookup *lookup = reference->mapped->lookup;
    const struct mapped_column *own =
        lookup->is_of_own_table && lookup->creates ? mapping_find(mapping, lookup->by->name) : NULL;
    for (size_t i = 0; own && i < rowset->count; i++) {
        struct natural_key *name =
            *find_slot(slots, size, rowset_value(rowset, &rowset->rows[i], (size_t)(own - mapping->columns)));
        if (name && is_open(&rowset->rows[i]))
            name->is_coming = true;
    }
}

static void keep_id(struct reference *reference, struct natural_key *name, const char *id)
{
    CLEANUP(buffer_free) struct buffer bytes = { 0 };
    struct conversion conversion = type_conversion(reference->mapped->stored);
    if (id && reference->mapped->stored->codec->encode(&conversion, text_of(id), &bytes) != VALUE_OK) {
        name->refusal = string_format("refers to a row whose id %s", conversion.reason);
        return;
    }
    name->id_at = reference->ids.length;
    copy_add_value(&reference->ids, id ? buffer_text(&bytes) : text_of(NULL));
    name->id_length = reference->ids.length - name->id_at;
}

/* A statement about some of a column's names. */
struct question {
    struct reference *reference;
    struct db *db;
    const char *sql;
    const bool *wanted; /* for each name; NULL for all */
};

static bool ask_about(void *context, size_t first, size_t count, struct error *err)
{
    const struct question *question = context;
    struct reference *reference = question->reference;
    const struct value_type *type = &reference->mapped->input->type;
    CLEANUP(arrays_free) struct arrays arrays = arrays_for(type, 1);
    for (size_t i = first; i < first + count; i++)
        if (!reference->names[i].id_length && !reference->names[i].refusal &&
            (!question->wanted || question->wanted[i]))
            arrays_add(&arrays, (uint32_t)i, reference->names[i].value);
    if (!arrays.rows)
        return true;
    /* A plain search cannot be refused for a name, and so is spared the savepoint. */
    bool may_fail = question->wanted || type_is_judged_in_sql(type) || column_lacks_characters(type->column);
    if (may_fail && !db_savepoint_begin(question->db, err))
        return false;
    DB_RESULT result = arrays_query(&arrays, question->db, question->sql, err);
    if (may_fail && !table_end_write(reference->mapped->lookup->table, question->db, result != NULL, err))
        return false;
    for (int i = 0; i < PQntuples(result); i++)
        keep_id(reference, &reference->names[strtoul(PQgetvalue(result, i, 0), NULL, 10)],
                PQgetisnull(result, i, 1) ? NULL : PQgetvalue(result, i, 1));
    if (!result && err->kind == ERROR_ROW)
        err->kind = ERROR_FAILED;
    return result != NULL;
}

static bool refuse_name(void *context, size_t name, struct error *err)
{
    struct reference *reference = ((struct question *)context)->reference;
    reference->names[name].refusal =
        string_format("is refused by %s: %s", reference->mapped->lookup->table->sql, err->message);
    return true;
}

static bool ask(struct question question, struct error *err)
{
    size_t count = question.reference->name_count;
    return bisect((struct bisection){ &question, ask_about, refuse_name }, count, count, err);
}

static bool find(struct reference *reference, struct db *db, struct error *err)
{
    const struct lookup *lookup = reference->mapped->lookup;
    PIECE names = arrays_table(&reference->mapped->input->type, 1);
    PIECE equal = sql_equal(LOOKUP_BY, lookup->part, "s.c0");
    PIECE sql = string_format("SELECT s.n, p.id FROM %s, LATERAL (SELECT " LOOKUP_TAKE
                              " AS id FROM %s p WHERE %s LIMIT 1) p",
                              names, lookup->rows, equal);
    return ask((struct question){ reference, db, sql, NULL }, err);
}

static const struct natural_key *unknown_name(const struct reference *reference, size_t row)
{
    const struct natural_key *name = reference->of_row[row];
    return name && !name->id_length ? name : NULL;
}

/*
 * Whether unknown parents are created now. In the same table, that waits for the last try, since the feed may
 * still bring the real row.
 */
static bool will_create(const struct resolving *resolving, const struct lookup *lookup)
{
    return lookup->creates && resolving->mode != RESOLVE_QUIETLY && resolving->mode != RESOLVE_DRY_RUN &&
           (!lookup->is_of_own_table ||
            (resolving->mode != RESOLVE_OR_WAIT && resolving->outcome->is_last_try));
}

/* The natural key may itself be the parent's serial id. */
static bool note_created_ids(const struct reference *reference, struct db *db, const bool *wanted,
                             struct error *err)
{
    CLEANUP(arrays_free) struct arrays ids = arrays_for(&reference->mapped->input->type, 1);
    for (size_t i = 0; i < reference->name_count && ids_have_sequence(ids.types); i++)
        if (wanted[i] && reference->names[i].id_length)
            arrays_add(&ids, (uint32_t)i, reference->names[i].value);
    return ids_note(&ids, db, err);
}

/*
 * Creates the unknown parents. Consumers insert them in the same order, so they wait for each other and
 * cannot deadlock.
 */
static bool create(const struct resolving *resolving, const struct references *references,
                   struct reference *reference, struct error *err)
{
    const struct lookup *lookup = reference->mapped->lookup;
    CLEANUP(freep) bool *wanted = allocate(reference->name_count + 1, sizeof *wanted);
    for (size_t row = 0; row < resolving->rowset->count; row++) {
        const struct natural_key *name = unknown_name(reference, row);
        bool is_wanted = name && !(name->is_coming && resolving->mode == RESOLVE_ROOTS);
        for (size_t i = 0; i < references->count && is_wanted; i++)
            is_wanted = !unknown_name(&references->all[i], row) ||
                        will_create(resolving, references->all[i].mapped->lookup);
        if (is_wanted && !wanted[name - reference->names])
            wanted[name - reference->names] = resolving->rowset->rows[row].made_parent = true;
    }
    PIECE names = arrays_table(&reference->mapped->input->type, 1);
    PIECE sql = string_format("INSERT INTO %s (%s%s) SELECT s.c0%s FROM %s ORDER BY 1 ON CONFLICT DO NOTHING",
                              lookup->table->sql, lookup->by->sql, lookup->match_columns,
                              lookup->match_values, names);
    return ask((struct question){ reference, resolving->db, sql, wanted }, err) &&
           find(reference, resolving->db, err) && note_created_ids(reference, resolving->db, wanted, err);
}

static void refuse(const struct resolving *resolving, const struct reference *reference, struct row *row,
                   const struct natural_key *name)
{
    const struct mapped_column *mapped = reference->mapped;
    struct text value = row_text(row, resolving->mapping, mapped);
    struct fault fault;
    if (name->refusal)
        fault_set(&fault, mapped->column->name, value, "%s", name->refusal);
    else
        fault_set(&fault, mapped->column->name, value,
                  "is not a known %s of table %s; import that row first, or correct the value",
                  mapped->lookup->by->name, mapped->lookup->table->sql);
    fault_doubt_key(&fault, resolving->mapping);
    outcome_refuse(resolving->outcome, row, &fault, mapped->lookup->is_of_own_table && !name->refusal);
}

/*
 * A reference that keeps the row from being written, or NULL. One that can never be resolved comes first.
 */
static const struct reference *obstacle(const struct resolving *resolving,
                                        const struct references *references, size_t row)
{
    const struct reference *found = NULL;
    for (const struct reference *reference = references->all; reference < references->all + references->count;
         reference++) {
        const struct lookup *lookup = reference->mapped->lookup;
        const struct natural_key *name = unknown_name(reference, row);
        bool may_come = name && !name->refusal && (lookup->is_of_own_table || lookup->creates);
        if (name && !may_come)
            return reference;
        bool takes_null = resolving->mode == RESOLVE_DRY_RUN ||
                          (resolving->mode == RESOLVE_QUIETLY && !lookup->is_of_own_table);
        if (name && !takes_null && (!found || lookup->is_of_own_table))
            found = reference;
    }
    return found;
}

static void add_stored_values(const struct resolving *resolving, const struct references *references,
                              size_t row, struct buffer *out)
{
    struct text values = rowset_values(resolving->rowset, &resolving->rowset->rows[row]);
    const struct reference *reference = references->all;
    buffer_add_u16(out, (uint16_t)resolving->mapping->column_count);
    EACH_MAPPED (mapped, resolving->mapping) {
        struct text value = copy_take_prefixed(&values);
        if (!mapped->lookup) {
            buffer_add_text(out, value);
            continue;
        }
        const struct natural_key *name = reference->of_row[row];
        if (name && name->id_length)
            buffer_add(out, reference->ids.data + name->id_at, name->id_length);
        else
            copy_add_value(out, text_of(NULL));
        reference++;
    }
}

static bool lacks_id(const struct references *references, size_t row, bool in_key)
{
    for (size_t i = 0; i < references->count; i++)
        if (unknown_name(&references->all[i], row) && (!in_key || references->all[i].mapped->key))
            return true;
    return false;
}

/* Notes which of the rows that lack an id are `absent`. Fails with ERROR_ROW if a key cannot be cast. */
static bool find_absent(const struct resolving *resolving, const struct references *references,
                        struct error *err)
{
    const struct mapping *mapping = resolving->mapping;
    CLEANUP(arrays_free) struct arrays keys = arrays_for(mapping->stored, mapping->key_count);
    CLEANUP(buffer_free) struct buffer tuple = { 0 };
    for (size_t i = 0; i < resolving->rowset->count; i++, tuple.length = 0) {
        resolving->rowset->rows[i].absent = true;
        if (!lacks_id(references, i, false) || lacks_id(references, i, true))
            continue;
        add_stored_values(resolving, references, i, &tuple);
        arrays_add(&keys, (uint32_t)i,
                   (struct text){ tuple.data + sizeof(uint16_t), tuple.length - sizeof(uint16_t) });
    }
    if (!keys.rows)
        return true;
    PIECE sql = statement_present(mapping);
    DB_RESULT present = arrays_try_query(&keys, resolving->db, sql, err);
    for (int i = 0; i < PQntuples(present); i++)
        resolving->rowset->rows[db_int(present, i, "n")].absent = false;
    return present != NULL;
}

/* A row that the mode skips is not rejected for its references and creates none, as when a scan finds it. */
static bool skip_by_mode(struct resolving *resolving, const struct references *references, struct error *err)
{
    const struct resource *resource = resolving->mapping->resource;
    if (resource->mode == MODE_UPSERT || resolving->mode == RESOLVE_QUIETLY || !references->count)
        return true;
    /* Such a resource skips no row for being absent: see refuse_new_rows. */
    if (resource->mode == MODE_UPDATE && resolving->mapping->key_trigger)
        return true;
    if (!find_absent(resolving, references, err))
        return err->kind == ERROR_ROW;
    for (size_t i = 0; i < resolving->rowset->count; i++) {
        struct row *row = &resolving->rowset->rows[i];
        if (!lacks_id(references, i, false) || row->absent != (resource->mode == MODE_UPDATE))
            continue;
        row->refused = true;
        resolving->skipped++;
        for (size_t j = 0; j < references->count; j++)
            references->all[j].of_row[i] = NULL;
    }
    return true;
}

/* Gives each open row its stored values, or refuses it, or counts it as waiting. */
static void settle(struct resolving *resolving, const struct references *references)
{
    struct rowset *rowset = resolving->rowset;
    CLEANUP(buffer_free) struct buffer stored = { 0 };
    for (size_t i = 0; i < rowset->count; i++) {
        struct row *row = &rowset->rows[i];
        if (!is_open(row))
            continue;
        const struct reference *reference = obstacle(resolving, references, i);
        if (!reference) {
            size_t start = stored.length;
            add_stored_values(resolving, references, i, &stored);
            row->offset = rowset->values.length + start;
            row->length = stored.length - start;
            row->has_ids = ++resolving->ready;
        } else if (resolving->mode == RESOLVE_QUIETLY ||
                   (resolving->mode != RESOLVE_OR_REFUSE && resolving->mode != RESOLVE_DRY_RUN &&
                    reference->mapped->lookup->is_of_own_table)) {
            resolving->waiting++;
        } else {
            refuse(resolving, reference, row, unknown_name(reference, i));
        }
    }
    buffer_add_text(&rowset->values, buffer_text(&stored));
}

bool references_resolve(struct resolving *resolving, struct error *err)
{
    const struct mapping *mapping = resolving->mapping;
    CLEANUP(references_free) struct references references = { 0 };
    resolving->ready = resolving->waiting = 0;
    for (size_t i = 0; i < mapping->column_count && resolving->rowset->count; i++) {
        if (!mapping->columns[i].lookup)
            continue;
        struct reference *reference = APPEND(references.all, references.count);
        *reference = (struct reference){ .mapped = &mapping->columns[i] };
        collect_names(reference, mapping, resolving->rowset);
        if (!find(reference, resolving->db, err))
            return false;
    }
    if (!skip_by_mode(resolving, &references, err))
        return false;
    for (size_t i = 0; i < references.count; i++)
        if (will_create(resolving, references.all[i].mapped->lookup) &&
            !create(resolving, &references, &references.all[i], err))
            return false;
    if (references.count)
        settle(resolving, &references);
    return true;
}

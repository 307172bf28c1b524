#include "producer/plan/collisions.h"

#include "common/write/postgres/arrays.h"

#define STAGE "pg_temp.feedd_collisions"

enum { SEND_BYTES = 256 << 10 };

struct collision_search {
    struct plan *plan;
    const struct table_index *index;
    bool of_key;
    bool *sends; /* for each mapped column */
    uint16_t sent_count;
    struct buffer rows;
};

static void search_free(struct collision_search *search)
{
    free(search->sends);
    buffer_free(&search->rows);
}

/* Text that the database's encoding refuses would fail the whole COPY, so it is converted later. */
static bool is_staged_as_bytes(const struct value_type *type)
{
    return type->codec->is_text && column_lacks_characters(type->column);
}

static bool create_stage(struct collision_search *search, struct error *err)
{
    const struct mapping *mapping = search->plan->mapping;
    SQL columns = { 0 };
    search->sends = allocate(mapping->column_count, sizeof *search->sends);
    for (size_t i = 0; i < mapping->column_count; i++) {
        const struct value_type *type = &mapping->fed[i];
        search->sends[i] = strings_has(&search->index->columns, type->column->name);
        search->sent_count += search->sends[i];
        if (search->sends[i])
            buffer_printf(&columns, ", r%zu %s", i,
                          is_staged_as_bytes(type)                     ? "bytea"
                          : type->codec->oid == type->column->type_oid ? type->column->bare_type
                          : type->codec->is_text                       ? "text"
                                                                       : "numeric");
    }
    PIECE session = mapping_session_sql(mapping);
    return db_done(db_script(search->plan->request.db, err,
                             DB_BEGIN "; %s SET LOCAL work_mem = '64MB'; "
                                      "CREATE TEMP TABLE " STAGE " (n bigint%s) ON COMMIT DROP",
                             session, buffer_string(&columns)));
}

static bool send_rows(struct collision_search *search, struct error *err)
{
    bool sent = db_copy_rows(search->plan->request.db, buffer_text(&search->rows), err);
    search->rows.length = 0;
    return sent;
}

static bool stage_row(void *context, struct entry *entry, struct text encoded, struct error *err)
{
    struct collision_search *search = context;
    const struct mapping *mapping = search->plan->mapping;
    struct record record;

    if (!entry->has_key)
        return true;
    plan_convert(search->plan, encoded, &record, NULL);
    buffer_add_u16(&search->rows, search->sent_count + 1);
    copy_add_bigint(&search->rows, record.ordinal);
    struct text values = buffer_text(&search->plan->values);
    for (size_t i = 0; i < (search->of_key ? mapping->key_count : mapping->column_count); i++) {
        struct text value = copy_take_value(&values);
        if (search->sends[i])
            copy_add_value(&search->rows, value);
    }
    return search->rows.length < SEND_BYTES || send_rows(search, err);
}

/* The staged values under their columns' names, as an index's expressions expect them. */
static char *typed_columns(const struct collision_search *search, bool *casts)
{
    const struct mapping *mapping = search->plan->mapping;
    SQL sql = { 0 };
    for (size_t i = 0; i < mapping->column_count; i++) {
        if (!search->sends[i])
            continue;
        const struct value_type *type = &mapping->fed[i];
        PIECE name =
            is_staged_as_bytes(type)
                ? string_format("convert_from(r%zu, 'UTF8')::%s", i,
                                type->codec->oid == type->column->type_oid ? type->column->bare_type : "text")
                : string_format("r%zu", i);
        PIECE value = arrays_typed(type, name);
        buffer_printf(&sql, ", %s AS %s", value, type->column->sql);
        *casts |= is_staged_as_bytes(type) || type->codec->oid != type->column->type_oid;
    }
    return string_copy(buffer_string(&sql));
}

/* A value that its type refuses would fail the whole search. Its row is rejected later, by a consumer. */
static bool drop_uncastable(struct db *db, const char *typed, struct error *err)
{
    PIECE block =
        string_format("DECLARE place tid; BEGIN "
                      "  PERFORM count(s.*) FROM (SELECT 0%s FROM " STAGE ") s; "
                      "EXCEPTION WHEN OTHERS THEN "
                      "  FOR place IN SELECT ctid FROM " STAGE " LOOP BEGIN "
                      "    PERFORM 0%s FROM " STAGE " WHERE ctid = place; "
                      "  EXCEPTION WHEN OTHERS THEN DELETE FROM " STAGE " WHERE ctid = place; END; END LOOP; "
                      "END",
                      typed, typed);
    PIECE literal = db_literal(block);
    return db_done(db_script(db, err, "DO %s", literal));
}

static bool is_as_fed(const struct mapping *mapping, const char *column)
{
    const struct mapped_column *mapped = mapping_find(mapping, column);
    return mapped && (mapped->key || !mapped->column->in_trigger);
}

/*
 * The parts of an index whose values the feed gives, and a filter for the rows that the index covers. Leaving
 * a part out finds more collisions than there are, which only costs time.
 */
static void describe_index(const struct mapping *mapping, const struct table_index *index,
                           struct buffer *parts, struct buffer *filter)
{
    bool covered = true;
    for (size_t i = 0; i < index->columns.count; i++)
        covered = covered && is_as_fed(mapping, index->columns.items[i]);
    buffer_printf(filter, "(%s)", index->predicate && covered ? index->predicate : "true");
    for (const struct index_part *part = index->parts; part < index->parts + index->part_count; part++) {
        if (!part->equality || !(part->column ? is_as_fed(mapping, part->column) : covered))
            continue;
        buffer_list(parts, ", ", "(%s)%s", part->sql,
                    *part->collation && part->deterministic ? " COLLATE \"C\"" : part->collation);
        if (!index->nulls_equal)
            buffer_printf(filter, " AND num_nulls(%s) = 0", part->sql);
    }
}

static bool mark(void *context, struct text values, struct error *err)
{
    (void)err;
    struct collision_search *search = context;
    struct index *index = &search->plan->index;
    uint64_t earlier = load_u64(copy_take_value(&values).data),
             later = load_u64(copy_take_value(&values).data);
    if (search->of_key)
        index_supersede(index, earlier, later);
    else
        index->entries[later].state = ENTRY_CONTESTED;
    return true;
}

static bool find_collisions(struct collision_search *search, struct error *err)
{
    struct plan *plan = search->plan;
    struct db *db = plan->request.db;
    unsigned states = STATES_TO_SEND | (search->of_key ? STATE(ENTRY_REJECTED) | STATE(ENTRY_SUPERSEDED) : 0);
    if (!create_stage(search, err) || !db_copy_begin(db, "COPY " STAGE " FROM STDIN (FORMAT binary)", err) ||
        !plan_each(plan, states, stage_row, search, err) || !send_rows(search, err) ||
        !db_done(db_copy_end(db, err)))
        return false;
    bool casts = false;
    PIECE typed = typed_columns(search, &casts);
    SQL parts = { 0 }, filter = { 0 };
    describe_index(plan->mapping, search->index, &parts, &filter);
    PIECE sql = string_format("COPY (SELECT * FROM (SELECT lag(\"feedd.n\") OVER (PARTITION BY %s ORDER BY "
                              "\"feedd.n\") AS earlier, \"feedd.n\" "
                              "  FROM (SELECT n AS \"feedd.n\"%s FROM " STAGE ") s WHERE %s) pairs "
                              "WHERE earlier IS NOT NULL) TO STDOUT (FORMAT binary)",
                              parts.length ? buffer_string(&parts) : "0 + 0", typed, buffer_string(&filter));
    return (!casts || drop_uncastable(db, typed, err)) && db_copy_out(db, sql, mark, search, err);
}

static bool search_index(struct plan *plan, const struct table_index *index, struct error *err)
{
    CLEANUP(search_free)
    struct collision_search search = { plan, index, .of_key = index == plan->mapping->key_index };
    bool searched = find_collisions(&search, err);
    db_rollback(plan->request.db);
    return searched;
}

bool collisions_supersede(struct plan *plan, struct error *err)
{
    return plan->mapping->key_is_bytes || plan->index.count < 2 ||
           search_index(plan, plan->mapping->key_index, err) || fail_at(err, "looking for repeated keys");
}

/*
 * Whether two rows with different keys can be equal in the index, through values that this feed writes.
 */
static bool can_collide(const struct mapping *mapping, const struct table_index *index)
{
    size_t key_parts = 0;
    for (const struct index_part *part = index->parts; part < index->parts + index->part_count; part++) {
        const struct mapped_column *mapped = part->column ? mapping_find(mapping, part->column) : NULL;
        key_parts += mapped && mapped->key && part->equality && part->deterministic;
    }
    bool written = false;
    for (size_t i = 0; i < index->columns.count; i++) {
        const struct table_column *column =
            table_find_column(mapping->table, index->columns.items[i], &(struct error){ 0 });
        if (!column || mapping_find(mapping, column->name) || column->generated ||
            (column->in_trigger && !column->automatic))
            written = true;
        else if (column->automatic)
            return false;
    }
    return written && index != mapping->key_index && key_parts < mapping->key_count;
}

bool collisions_contest(struct plan *plan, struct error *err)
{
    const struct table *table = plan->mapping->table;
    for (size_t i = 0; i < table->index_count && plan->to_send > 1; i++) {
        if (!can_collide(plan->mapping, &table->indexes[i]) || search_index(plan, &table->indexes[i], err))
            continue;
        /* Without the TEMP privilege, or where an expression fails on some row, any row may collide. */
        if (!db_failure(plan->request.db) || err->kind == ERROR_TRANSIENT)
            return false;
        for (size_t j = 0; j < plan->index.count; j++)
            if (STATES_TO_SEND & STATE(plan->index.entries[j].state))
                plan->index.entries[j].state = ENTRY_CONTESTED;
    }
    return true;
}

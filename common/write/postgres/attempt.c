#include "common/write/postgres/attempt.h"

#include "common/pg/write.h"
#include "common/write/postgres/arrays.h"
#include "common/write/postgres/change.h"

enum { MOST_UPDATES = 3 };

static struct arrays arrays_of(struct slice slice)
{
    const struct mapping *mapping = slice.writer->mapping;
    struct arrays arrays = arrays_for(mapping->stored, mapping->column_count);
    for (size_t i = 0; i < slice.count; i++)
        arrays_add(&arrays, (uint32_t)(slice.rows[i] - slice.rowset->rows),
                   rowset_values(slice.rowset, slice.rows[i]));
    return arrays;
}

PGresult *slice_query(struct slice slice, const char *sql, struct error *err)
{
    CLEANUP(arrays_free) struct arrays arrays = arrays_of(slice);
    return arrays_query(&arrays, slice.db, sql, err);
}

PGresult *slice_try_query(struct slice slice, const char *sql, struct error *err)
{
    CLEANUP(arrays_free) struct arrays arrays = arrays_of(slice);
    return arrays_try_query(&arrays, slice.db, sql, err);
}

static bool is_absent(const struct row *row)
{
    return row->absent;
}

static bool may_be_stored(const struct row *row)
{
    return !row->absent;
}

static bool is_vetoed(const struct row *row)
{
    return row->vetoed;
}

/* The chosen rows, in `room`, which may be the slice's own. */
static struct slice part_of(struct slice slice, bool (*is_chosen)(const struct row *), struct row **room)
{
    struct slice part = slice;
    part.rows = room;
    part.count = 0;
    for (size_t i = 0; i < slice.count; i++)
        if (is_chosen(slice.rows[i]))
            room[part.count++] = slice.rows[i];
    return part;
}

static bool match(struct slice slice, struct counts *counts, struct error *err)
{
    DB_RESULT result = slice_query(slice, slice.writer->update_sql, err);
    if (!result)
        return false;
    for (size_t i = 0; i < slice.count; i++)
        slice.rows[i]->vetoed = false;
    counts->updated += db_int(result, 0, "updated");
    int64_t left = (int64_t)slice.count - db_int(result, 0, "updated");
    for (char *places = (char *)db_string(result, 0, "absent"); places && *places; left--)
        slice.rowset->rows[strtoul(places, &places, 10)].absent = true;
    for (char *places = (char *)db_string(result, 0, "vetoed"); places && *places; left--)
        slice.rowset->rows[strtoul(places, &places, 10)].vetoed = true;
    *(slice.writer->mapping->resource->mode == MODE_INSERT ? &counts->skipped : &counts->unchanged) += left;
    return true;
}

/* Notes as absent those vetoed rows that another transaction has deleted. */
static bool find_deleted(struct slice vetoed, struct error *err)
{
    DB_RESULT present = slice_query(vetoed, vetoed.writer->present_sql, err);
    if (!present)
        return false;
    for (size_t i = 0; i < vetoed.count; i++)
        vetoed.rows[i]->absent = true;
    for (int i = 0; i < PQntuples(present); i++)
        vetoed.rowset->rows[db_int(present, i, "n")].absent = false;
    for (size_t i = 0; i < vetoed.count; i++)
        vetoed.rows[i]->vetoed = !vetoed.rows[i]->absent;
    return true;
}

/*
 * An UPDATE passes over a row that another transaction deletes while it waits, and only a later statement can
 * see what is there now. A trigger that has vetoed a row is not called again.
 */
static bool update(struct slice slice, struct counts *counts, struct error *err)
{
    const struct table *table = slice.writer->mapping->table;
    for (int tries = table->has_before_trigger ? 1 : MOST_UPDATES; tries && slice.count; tries--) {
        if (!match(slice, counts, err))
            return false;
        slice = part_of(slice, is_vetoed, slice.rows);
    }
    return !slice.count || find_deleted(slice, err);
}

static PGresult *copy(struct slice slice, struct error *err)
{
    if (!db_copy_begin(slice.db, slice.writer->copy_sql, err))
        return NULL;
    /* Neighbours in the rowset go as one piece. */
    for (size_t i = 0; i < slice.count;) {
        size_t start = slice.rows[i]->offset, end = start;
        while (i < slice.count && slice.rows[i]->offset == end)
            end += slice.rows[i++]->length;
        if (!db_copy_rows(slice.db, (struct text){ slice.rowset->values.data + start, end - start }, err))
            return NULL;
    }
    return db_copy_end(slice.db, err);
}

/* A trigger that drops a row may have taken it for a stored one of another key, which then looks missing. */
static bool check_dropped(struct slice slice, struct error *err)
{
    DB_RESULT present = slice_query(slice, slice.writer->present_sql, err);
    return present && ((size_t)PQntuples(present) == slice.count ||
                       fail(err, ERROR_ROW,
                            "a trigger keeps it from being stored under its own key; give "
                            "the key as the table stores it, or take the row out of the feed"));
}

static bool insert(struct slice slice, struct counts *counts, struct error *err)
{
    const struct mapping *mapping = slice.writer->mapping;
    if (mapping->resource->mode == MODE_UPDATE && !mapping->key_trigger)
        counts->skipped += (int64_t)slice.count;
    if (!slice.count || mapping->resource->mode == MODE_UPDATE || mapping->lacks_column)
        return true;
    counts->inserted = (int64_t)slice.count;
    if (slice.writer->is_dry_run)
        return true;
    bool can_copy = mapping->can_copy && !mapping->table->row_security && !changes_are_captured(mapping);
    for (size_t i = 0; i < slice.count; i++)
        can_copy = can_copy && !slice.rows[i]->keeps;
    DB_RESULT result = can_copy ? copy(slice, err) : slice_query(slice, slice.writer->insert_sql, err);
    if (!result)
        return false;
    counts->inserted = db_affected(result);
    counts->skipped += (int64_t)slice.count - counts->inserted; /* by a trigger */
    return counts->inserted == (int64_t)slice.count || !mapping->key_trigger || check_dropped(slice, err);
}

/*
 * Rejects rows that cannot be inserted. Mode "update" usually skips them, but with a `key_trigger` each may
 * stand for a stored row that would then look missing.
 */
static void refuse_new_rows(struct slice slice, struct outcome *outcome)
{
    const struct mapping *mapping = slice.writer->mapping;
    struct fault fault;
    if (mapping->lacks_column)
        fault_set(
            &fault, mapping->lacks_column, text_of(NULL),
            "the key is new, and a new row needs the column %s, which the feed lacks; mode = \"update\" "
            "skips such rows",
            mapping->lacks_column);
    else
        fault_set(
            &fault, NULL, text_of(NULL),
            "the key is not in the table; give it as the table stores it, or take the row out of the feed");
    fault_doubt_key(&fault, mapping);
    for (size_t i = 0; i < slice.count; i++) {
        outcome_refuse(outcome, slice.rows[i], &fault, false);
    }
}

/* A row that a trigger keeps from an update is skipped. One that row-level security hides is rejected. */
static void account_for_vetoes(struct slice slice, struct outcome *outcome)
{
    for (size_t i = 0; i < slice.count; i++) {
        struct fault fault;
        if (slice.rows[i]->vetoed && slice.writer->mapping->table->row_security) {
            fault_set(&fault, NULL, text_of(NULL),
                      "row-level security does not let this role update the stored row");
            outcome_refuse(outcome, slice.rows[i], &fault, false);
        } else {
            outcome->counts.skipped += slice.rows[i]->vetoed;
        }
    }
}

static void note_refusal(const struct db *db, struct refusal *refusal)
{
#define NOTE(member, field) \
    text_show_in(text_of(PQresultErrorField(db_failure(db), field)), refusal->member, sizeof refusal->member)
    NOTE(column, PG_DIAG_COLUMN_NAME);
    NOTE(constraint, PG_DIAG_CONSTRAINT_NAME);
    NOTE(detail, PG_DIAG_MESSAGE_DETAIL);
#undef NOTE
    const char *sqlstate = PQresultErrorField(db_failure(db), PG_DIAG_SQLSTATE);
    snprintf(refusal->sqlstate, sizeof refusal->sqlstate, "%s", sqlstate ? sqlstate : "");
}

bool attempt(struct slice slice, struct outcome *outcome, struct refusal *refusal, struct error *err)
{
    const struct mapping *mapping = slice.writer->mapping;
    /*
     * A wrong ROW_NEW is noticed only when the insert fails, so the hint is trusted only where rows are
     * inserted.
     */
    bool may_insert = mapping->resource->mode != MODE_UPDATE && !mapping->lacks_column;
    for (size_t i = 0; i < slice.count; i++) {
        slice.rows[i]->absent = may_insert && !slice.writer->is_dry_run && slice.rows[i]->hint == ROW_NEW;
        slice.rows[i]->vetoed = false;
    }
    CLEANUP(freep) struct row **room = allocate(slice.count, sizeof(struct row *));
    struct counts counts = { 0 };
    bool is_written = db_savepoint_begin(slice.db, err) &&
                      update(part_of(slice, may_be_stored, room), &counts, err) &&
                      insert(part_of(slice, is_absent, room), &counts, err);
    if (!table_end_write(mapping->table, slice.db, is_written, err)) {
        note_refusal(slice.db, refusal);
        return false;
    }
    counts_add(&outcome->counts, &counts);
    account_for_vetoes(slice, outcome);
    if (mapping->resource->mode == MODE_UPDATE ? mapping->key_trigger : mapping->lacks_column)
        refuse_new_rows(part_of(slice, is_absent, room), outcome);
    return true;
}

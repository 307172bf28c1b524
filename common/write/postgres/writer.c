/* Lands a batch in as few statements as its bad rows allow. */
#include "common/map/lookup.h"
#include "common/write/postgres/attempt.h"
#include "common/write/postgres/ids.h"
#include "common/write/postgres/references.h"
#include "common/write/postgres/statements.h"

#include <sys/param.h>

#define UNIQUE_VIOLATION "23505"
#define EXCLUSION_VIOLATION "23P01"
#define FOREIGN_KEY_VIOLATION "23503"
#define CHECK_VIOLATION "23514"
#define UNDEFINED_OBJECT "42704"

static void release(struct writer *base)
{
    struct postgres *writer = (struct postgres *)base;
    free(writer->begin_sql);
    free(writer->match_sql);
    free(writer->present_sql);
    free(writer->copy_sql);
    free(writer->insert_sql);
    free(writer->screen_sql);
    free(writer);
}

/* Holds the table's definition still. */
static bool begin(struct writer *base, struct db *db, bool *stale, struct error *err)
{
    struct postgres *writer = (struct postgres *)base;
    DB_RESULT result = db_script(db, err, "%s", writer->begin_sql);
    /* The deferral names constraints, which may have been dropped since. */
    *stale = result ? strcmp(db_string(result, 0, "shape"), writer->mapping->table->shape) != 0
                    : writer->mapping->table->deferral && db_failed_with(db, UNDEFINED_OBJECT);
    if (*stale)
        return fail(err, ERROR_TRANSIENT, "table %s has been altered", writer->mapping->table->sql);
    return result != NULL;
}

static struct slice sub_slice(struct slice slice, size_t from, size_t count)
{
    slice.rows += from;
    slice.count = count;
    return slice;
}

static bool refused_for(const struct refusal *refusal, const char *sqlstate)
{
    return strcmp(refusal->sqlstate, sqlstate) == 0;
}

static bool forget_hints(struct slice slice)
{
    bool any = false;
    for (size_t i = 0; i < slice.count; i++) {
        any = any || slice.rows[i]->hint == ROW_NEW;
        slice.rows[i]->hint = ROW_UNKNOWN;
    }
    return any;
}

/* Fails with ERROR_ROW if some row of the slice is to blame. */
static bool try_rows(struct slice slice, struct outcome *outcome, struct refusal *refusal, struct error *err)
{
    if (attempt(slice, outcome, refusal, err))
        return true;
    if (err->kind == ERROR_ROW && refused_for(refusal, UNIQUE_VIOLATION) && forget_hints(slice) &&
        attempt(slice, outcome, refusal, err))
        return true;
    /* Some types report bad input as a syntax error, or worse. */
    const struct mapped_column *uncast = NULL;
    if (err->kind == ERROR_FAILED && blame_cast(slice, &uncast, err) && uncast)
        err->kind = ERROR_ROW;
    return false;
}

static bool refuse(struct slice one, struct outcome *outcome, const struct refusal *refusal,
                   struct error *err)
{
    struct error cause = *err;
    struct fault fault;
    if (!blame_row(one, refusal, &cause, &fault, err))
        return false;
    fault_doubt_key(&fault, one.writer->mapping);
    bool in_conflict =
        refused_for(refusal, UNIQUE_VIOLATION) || refused_for(refusal, EXCLUSION_VIOLATION) ||
        (refused_for(refusal, FOREIGN_KEY_VIOLATION) && one.writer->mapping->table->refers_to_itself);
    one.rows[0]->refused = true;
    outcome->refuse(outcome, one.rows[0], &fault, in_conflict);
    return true;
}

/*
 * Goes through the rows in order, `step` at a time: halves a stretch that fails until its first bad row
 * stands alone, then expects the next one about as far away as this one was.
 */
static bool isolate(struct slice slice, size_t step, struct outcome *outcome, struct error *err)
{
    size_t bad_before = 0, clean_since = 0;
    for (size_t at = 0; at < slice.count;) {
        size_t count = at < bad_before ? MAX((bad_before - at) / 2, 1) : MIN(step, slice.count - at);
        struct slice part = sub_slice(slice, at, count);
        struct refusal refusal;
        if (try_rows(part, outcome, &refusal, err)) {
            step = at < bad_before ? step : 2 * count;
            at += count;
        } else if (err->kind != ERROR_ROW) {
            return false;
        } else if (count > 1) {
            bad_before = at + count;
        } else {
            if (!refuse(part, outcome, &refusal, err))
                return false;
            step = MAX((at - clean_since) / 2, 1);
            bad_before = clean_since = ++at;
        }
    }
    return true;
}

/* Notes the rows that break a CHECK or a foreign key. A value that cannot be cast leaves none noted. */
static bool screen(struct slice slice, struct error *err)
{
    if (!slice.writer->screens || !slice.writer->screen_sql)
        return true;
    DB_RESULT result = slice_try_query(slice, slice.writer->screen_sql, err);
    for (int i = 0; i < PQntuples(result); i++)
        slice.rowset->rows[db_int(result, i, "n")].breaks =
            &slice.writer->mapping->table->constraints[db_int(result, i, "broken")];
    return result || err->kind == ERROR_ROW || err->kind == ERROR_FAILED;
}

/* Not if the row might be skipped or left unchanged, or if the screen saw NULL for a value that is kept. */
static bool is_certain(const struct mapping *mapping, const struct table_constraint *broken)
{
    bool certain = broken->is_validated && mapping->resource->mode == MODE_UPSERT;
    for (size_t i = 0; i < broken->columns.count && certain; i++) {
        const struct mapped_column *mapped = mapping_find(mapping, broken->columns.items[i]);
        certain = mapped->empty != EMPTY_IS_KEPT && !mapped->restores && !mapped_is_judged_in_sql(mapped);
    }
    return certain;
}

/* Where the screen leaves a doubt, PostgreSQL has the last word on each suspect. */
static bool write_suspects(struct slice suspects, struct outcome *outcome, struct error *err)
{
    const struct mapping *mapping = suspects.writer->mapping;
    size_t doubtful = 0;
    for (size_t i = 0; i < suspects.count; i++) {
        struct row *row = suspects.rows[i];
        if (!suspects.writer->preview && !is_certain(mapping, row->breaks)) {
            suspects.rows[doubtful++] = row;
            continue;
        }
        struct fault fault;
        blame_constraint(mapping, row, row->breaks, &fault);
        row->refused = true;
        outcome->refuse(outcome, row, &fault, false);
    }
    return isolate(sub_slice(suspects, 0, doubtful), 1, outcome, err);
}

static void append_rows(struct slice *slice, bool suspect)
{
    for (struct row *row = slice->rowset->rows; row < slice->rowset->rows + slice->rowset->count; row++)
        if ((row->breaks != NULL) == suspect && row->has_ids && !row->refused && !row->was_tried)
            slice->rows[slice->count++] = row;
}

static bool write_ready_rows(struct postgres *writer, struct db *db, struct rowset *rowset,
                             struct outcome *outcome, struct error *err)
{
    CLEANUP(freep) struct row **rows = allocate(rowset->count, sizeof(struct row *));
    struct slice all = { writer, db, rowset, rows, 0 };
    append_rows(&all, false);
    if (!all.count)
        return true;
    if (!writer->screens && all.count > 1) {
        struct refusal refusal;
        if (try_rows(all, outcome, &refusal, err))
            return true;
        if (err->kind != ERROR_ROW)
            return false;
        writer->screens =
            refused_for(&refusal, CHECK_VIOLATION) || refused_for(&refusal, FOREIGN_KEY_VIOLATION);
    }
    if (!screen(all, err))
        return false;
    all.count = 0;
    append_rows(&all, false);
    size_t clean = all.count;
    append_rows(&all, true);
    return isolate(sub_slice(all, 0, clean), writer->screens ? clean : MAX(clean / 2, 1), outcome, err) &&
           write_suspects(sub_slice(all, clean, all.count - clean), outcome, err);
}

/* Where a table refers to itself, each round may bring the parents of the next one's rows. */
static bool write_rounds(struct postgres *writer, struct resolving *resolving, struct error *err)
{
    struct rowset *rowset = resolving->rowset;
    struct outcome *outcome = resolving->outcome;
    resolving->mode = writer->preview ? RESOLVE_PREVIEW : RESOLVE_OR_WAIT;
    for (;;) {
        if (!references_resolve(resolving, err) ||
            !write_ready_rows(writer, resolving->db, rowset, outcome, err))
            return false;
        if (!resolving->waiting)
            return true;
        for (size_t i = 0; i < rowset->count; i++)
            rowset->rows[i].was_tried = rowset->rows[i].has_ids;
        if (!resolving->ready)
            resolving->mode = resolving->mode == RESOLVE_OR_WAIT && outcome->is_last_try ? RESOLVE_ROOTS
                                                                                         : RESOLVE_OR_REFUSE;
    }
}

static bool creates_parents(const struct mapping *fed)
{
    EACH_MAPPED (mapped, fed)
        if (mapped->lookup && mapped->lookup->creates)
            return true;
    return false;
}

static bool has_needless_parent(const struct rowset *rowset)
{
    for (size_t i = 0; i < rowset->count; i++)
        if (rowset->rows[i].made_parent && rowset->rows[i].refused)
            return true;
    return false;
}

/*
 * A parent must exist before its row can be tried. If that row is then refused, the batch is undone and
 * written again without its refused rows. Deleting the parent instead would need a privilege, and fire
 * triggers.
 */
static bool write_with_parents(struct postgres *writer, struct resolving *resolving, struct error *err)
{
    struct rowset *rowset = resolving->rowset;
    struct counts *counts = &resolving->outcome->counts;
    size_t fed_length = rowset->values.length;
    CLEANUP(freep) struct row *fed_rows = allocate(rowset->count, sizeof *fed_rows);
    memcpy(fed_rows, rowset->rows, rowset->count * sizeof *fed_rows);
    if (!db_done(db_script(resolving->db, err, "SAVEPOINT feedd_parents")))
        return false;
    while (write_rounds(writer, resolving, err)) {
        if (!has_needless_parent(rowset))
            return db_done(db_script(resolving->db, err, "RELEASE feedd_parents"));
        if (!db_done(db_script(resolving->db, err, "ROLLBACK TO feedd_parents")))
            return false;
        *counts = (struct counts){ .rejected = counts->rejected };
        rowset->values.length = fed_length;
        for (size_t i = 0; i < rowset->count; i++) {
            fed_rows[i].refused = rowset->rows[i].refused;
            rowset->rows[i] = fed_rows[i];
        }
    }
    return false;
}

static bool write_rowset(struct writer *base, struct db *db, struct rowset *rowset, struct outcome *outcome,
                         struct error *err)
{
    struct postgres *writer = (struct postgres *)base;
    struct resolving resolving = { writer->fed, db, rowset, .outcome = outcome };
    /* Meanwhile the outcome has the counts of this batch alone. */
    struct counts earlier = outcome->counts;
    outcome->counts = (struct counts){ 0 };
    bool may_create = rowset->count && !writer->preview && creates_parents(writer->fed);
    bool written = (may_create ? write_with_parents : write_rounds)(writer, &resolving, err) &&
                   (writer->preview || ids_note_rowset(writer->mapping, db, rowset, &outcome->counts, err));
    outcome->counts.skipped += resolving.skipped;
    counts_add(&outcome->counts, &earlier);
    return written;
}

PGresult *writer_holders(struct writer *writer, struct db *db, struct rowset *rowset, struct error *err)
{
    struct postgres *postgres = (struct postgres *)writer;
    if (!references_resolve(&(struct resolving){ postgres->fed, db, rowset, .mode = RESOLVE_QUIETLY }, err))
        return NULL;
    CLEANUP(freep) struct row **rows = allocate(rowset->count, sizeof(struct row *));
    struct slice all = { postgres, db, rowset, rows, 0 };
    append_rows(&all, false);
    CLEANUP(freep) char *sql = statement_holders(postgres->mapping);
    return slice_try_query(all, sql, err);
}

PGresult *writer_sample(struct writer *writer, struct db *db, struct rowset *rowset, size_t limit,
                        struct error *err)
{
    struct postgres *postgres = (struct postgres *)writer;
    CLEANUP(freep) struct row **rows = allocate(rowset->count, sizeof(struct row *));
    struct slice kept = { postgres, db, rowset, rows, 0 };
    append_rows(&kept, false);
    CLEANUP(freep) char *all = statement_sample(postgres->mapping);
    CLEANUP(freep) char *sql = string_format("%s LIMIT %zu", all, limit);
    return slice_query(kept, sql, err);
}

struct writer *postgres_writer_new(const struct mapping *fed, int64_t run)
{
    const struct mapping *mapping = fed->stored;
    bool preview = !run;
    CLEANUP(freep) char *session = mapping_session_sql(fed);
    CLEANUP(freep) char *name = db_literal(mapping->table->sql);
    struct postgres *writer = allocate(1, sizeof *writer);
    *writer = (struct postgres){
        { begin, write_rowset, release, .takes_whole_chunks = false },
        .fed = fed,
        .mapping = mapping,
        .preview = preview,
        .screens = preview,
        .begin_sql = string_format("%s %s SELECT FROM %s LIMIT 0; "
                                   "SELECT " TABLE_SHAPE_SQL("%s::regclass") " AS shape",
                                   session, mapping->table->deferral ?: "", mapping->table->only, name),
        .match_sql = statement_match(mapping, run),
        .present_sql = statement_present(mapping),
        .copy_sql = statement_copy(mapping),
        .insert_sql = statement_insert(mapping, run),
        .screen_sql = statement_screen(mapping),
    };
    return &writer->base;
}

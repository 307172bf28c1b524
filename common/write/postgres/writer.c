/* PostgreSQL's writer: it writes a rowset in as few statements as its bad rows allow. */
#include "common/base/bisect.h"
#include "common/map/lookup.h"
#include "common/write/postgres/attempt.h"
#include "common/write/postgres/comparer.h"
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
    free(writer->update_sql);
    free(writer->present_sql);
    free(writer->copy_sql);
    free(writer->insert_sql);
    free(writer->screen_sql);
    free(writer);
}

/* Locks the table against ALTER TABLE, and checks that none has happened since the mapping was built. */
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

/* The rows of a bisection, and what the server said of its last attempt. */
struct isolation {
    struct slice slice;
    struct outcome *outcome;
    struct refusal refusal;
};

static bool try_part(void *context, size_t first, size_t count, struct error *err)
{
    struct isolation *isolation = context;
    return try_rows(sub_slice(isolation->slice, first, count), isolation->outcome, &isolation->refusal, err);
}

static bool refuse_row(void *context, size_t row, struct error *err)
{
    const struct isolation *isolation = context;
    const struct refusal *refusal = &isolation->refusal;
    struct slice one = sub_slice(isolation->slice, row, 1);
    struct error cause = *err;
    struct fault fault;
    if (!blame_row(one, refusal, &cause, &fault, err))
        return false;
    fault_doubt_key(&fault, one.writer->mapping);
    bool in_conflict =
        refused_for(refusal, UNIQUE_VIOLATION) || refused_for(refusal, EXCLUSION_VIOLATION) ||
        (refused_for(refusal, FOREIGN_KEY_VIOLATION) && one.writer->mapping->table->refers_to_itself);
    outcome_refuse(isolation->outcome, one.rows[0], &fault, in_conflict);
    return true;
}

/* Writes the good rows and refuses the bad ones, `step` at a time at first. */
static bool isolate(struct slice slice, size_t step, struct outcome *outcome, struct error *err)
{
    struct isolation isolation = { slice, .outcome = outcome };
    return bisect((struct bisection){ &isolation, try_part, refuse_row }, slice.count, step, err);
}

/* The screen: one query that notes the rows which break a CHECK or a foreign key. A value that cannot be cast
 * leaves none noted. */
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

/*
 * Whether a row that the screen has caught would surely be refused. It would not if it might be skipped or
 * left unchanged, or if the screen saw NULL where the stored value is kept.
 */
static bool is_certain(const struct mapping *mapping, const struct table_constraint *broken)
{
    bool certain = broken->is_validated && mapping->resource->mode == MODE_UPSERT;
    for (size_t i = 0; i < broken->columns.count && certain; i++) {
        const struct mapped_column *mapped = mapping_find(mapping, broken->columns.items[i]);
        certain = mapped->input->empty != EMPTY_IS_KEPT && !mapped->restores &&
                  !type_is_judged_in_sql(mapped->stored);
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
        if (!suspects.writer->is_dry_run && !is_certain(mapping, row->breaks)) {
            suspects.rows[doubtful++] = row;
            continue;
        }
        struct fault fault;
        blame_constraint(mapping, row, row->breaks, &fault);
        outcome_refuse(outcome, row, &fault, false);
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
    resolving->mode = writer->is_dry_run ? RESOLVE_DRY_RUN : RESOLVE_OR_WAIT;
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

static bool creates_parents(const struct mapping *mapping)
{
    EACH_MAPPED (mapped, mapping)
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
 * A parent must exist before its row can be tried. If that row is then refused, the rowset is undone and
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
    struct resolving resolving = { writer->mapping, db, rowset, .outcome = outcome };
    /* Meanwhile the outcome has the counts of this rowset alone. */
    struct counts earlier = outcome->counts;
    outcome->counts = (struct counts){ 0 };
    bool may_create = rowset->count && !writer->is_dry_run && creates_parents(writer->mapping);
    bool written =
        (may_create ? write_with_parents : write_rounds)(writer, &resolving, err) &&
        (writer->is_dry_run || ids_note_rowset(writer->mapping, db, rowset, &outcome->counts, err));
    outcome->counts.skipped += resolving.skipped;
    counts_add(&outcome->counts, &earlier);
    return written;
}

static PGresult *find_holders(struct writer *writer, struct db *db, struct rowset *rowset, struct error *err)
{
    struct postgres *postgres = (struct postgres *)writer;
    if (!references_resolve(&(struct resolving){ postgres->mapping, db, rowset, .mode = RESOLVE_QUIETLY },
                            err))
        return NULL;
    CLEANUP(freep) struct row **rows = allocate(rowset->count, sizeof(struct row *));
    struct slice all = { postgres, db, rowset, rows, 0 };
    append_rows(&all, false);
    CLEANUP(freep) char *sql = statement_holders(postgres->mapping);
    return slice_try_query(all, sql, err);
}

PGresult *comparer_sample(struct writer *writer, struct db *db, struct rowset *rowset, size_t limit,
                          struct error *err)
{
    struct postgres *postgres = (struct postgres *)writer;
    CLEANUP(freep) struct row **rows = allocate(rowset->count, sizeof(struct row *));
    struct slice kept = { postgres, db, rowset, rows, 0 };
    append_rows(&kept, false);
    CLEANUP(freep) char *sql = statement_sample(postgres->mapping, limit);
    return slice_query(kept, sql, err);
}

static struct postgres *writer_new(const struct mapping *mapping)
{
    PIECE session = mapping_session_sql(mapping);
    PIECE name = db_literal(mapping->table->sql);
    struct postgres *writer = allocate(1, sizeof *writer);
    *writer = (struct postgres){
        { begin, write_rowset, release, .find_holders = find_holders },
        mapping,
        .begin_sql = string_format("%s %s SELECT FROM %s LIMIT 0; "
                                   "SELECT " TABLE_SHAPE_SQL("%s::regclass") " AS shape",
                                   session, mapping->table->deferral ?: "", mapping->table->only, name),
        .present_sql = statement_present(mapping),
        .screen_sql = statement_screen(mapping),
    };
    return writer;
}

struct writer *comparer_new(const struct mapping *mapping)
{
    struct postgres *writer = writer_new(mapping);
    writer->is_dry_run = writer->screens = true;
    writer->update_sql = statement_compare(mapping, true);
    return &writer->base;
}

static struct writer *open_writer(const struct mapping *mapping, int64_t run, struct plugins *plugins,
                                  struct error *err)
{
    (void)plugins, (void)err;
    struct postgres *writer = writer_new(mapping);
    writer->update_sql = statement_update(mapping, run);
    writer->copy_sql = statement_copy(mapping);
    writer->insert_sql = statement_insert(mapping, run);
    return &writer->base;
}

const struct writer_kind postgres_writer = { open_writer, .can_compare = true };

/* The rows that stood in each other's way, landed by one consumer in an order that timing cannot alter. */
#include "common/ledger/deferred.h"
#include "common/apply/landing.h"
#include "common/apply/unblock.h"

/* Bounds the memory for ordering them; any more are left to the sweeps. */
enum { MOST_BLOCKED = 1 << 18 };

struct pass {
    struct landing landing;
    int64_t settled; /* rows that have left feedd.deferred since this was last zeroed */
    int64_t admitted;
    bool any_stuck;
    struct counts before_trial;
    struct blocked_row *blocked;
    size_t blocked_count;
    struct buffer chosen; /* ordinals to land next */
    size_t chosen_bytes;
};

static void pass_free(struct pass *pass)
{
    landing_free(&pass->landing);
    free(pass->blocked);
    buffer_free(&pass->chosen);
}

static void list_ordinal(const struct mapping *mapping, struct text encoded, struct buffer *ordinals)
{
    struct record record = { .fields = mapping->scratch };
    if (record_decode(encoded, mapping->fields.count, &record))
        buffer_list(ordinals, ",", "%llu", (unsigned long long)record.ordinal);
}

static bool land_records(struct pass *pass, struct text records, struct error *err)
{
    struct landing *landing = &pass->landing;
    CLEANUP(buffer_free) struct buffer ordinals = { 0 };
    landing->stuck.length = 0;
    for (struct text encoded; record_take(&records, &encoded);) {
        list_ordinal(landing->target->mapping, encoded, &ordinals);
        if (!landing_add(landing, encoded, ROW_UNKNOWN, err))
            return false;
    }
    if (!landing_flush(landing, err))
        return false;
    pass->any_stuck |= landing->stuck.length > 0;
    return deferred_remove(landing->db, landing->target->run.number, buffer_string(&ordinals),
                           buffer_string(&landing->stuck), &pass->settled, err);
}

static bool sweep(struct pass *pass, bool with_contested, bool backwards,
                  bool (*take)(struct pass *, struct text, struct error *), struct error *err)
{
    struct deferred_cursor cursor = { pass->landing.target->run.number, with_contested, backwards, -1 };
    CLEANUP(buffer_free) struct buffer records = { 0 };
    while (deferred_read(pass->landing.db, &cursor, &records, err)) {
        if (!records.length)
            return true;
        if (!take(pass, buffer_text(&records), err))
            return false;
    }
    return false;
}

static bool find_blocked(struct pass *pass, struct text records, struct error *err)
{
    struct landing *landing = &pass->landing;
    struct rowset *rowset = &landing->rowset;
    /* Each has been converted before, so none is refused here. */
    for (struct text encoded; record_take(&records, &encoded);) {
        if (!rowset_add(rowset, landing->target->mapping, encoded, ROW_UNKNOWN, &landing->outcome, err))
            return false;
        if (records.length && !rowset_is_full(rowset))
            continue;
        DB_RESULT result = writer_holders(landing->target->writer, landing->db, rowset, err);
        for (int i = 0; i < PQntuples(result) && pass->blocked_count < MOST_BLOCKED; i++) {
            const struct row *row = &rowset->rows[db_int(result, i, "n")];
            *APPEND(pass->blocked, pass->blocked_count) =
                (struct blocked_row){ row->ordinal, db_int(result, i, "stored"), db_int(result, i, "holder"),
                                      .bytes = (uint32_t)row->record.length };
        }
        rowset_free(rowset);
        if (!result && err->kind != ERROR_ROW && err->kind != ERROR_FAILED)
            return false;
    }
    return true;
}

static bool land_chosen(struct pass *pass, struct error *err)
{
    CLEANUP(buffer_free) struct buffer records = { 0 };
    bool landed = !pass->chosen.length || (deferred_fetch(pass->landing.db, pass->landing.target->run.number,
                                                          buffer_string(&pass->chosen), &records, err) &&
                                           land_records(pass, buffer_text(&records), err));
    pass->chosen.length = pass->chosen_bytes = 0;
    return landed;
}

/* A ring gets a statement to itself, which a deferrable constraint lets through. */
static bool choose(void *context, struct blocked_row *const *blocked, size_t count, bool ring,
                   struct error *err)
{
    struct pass *pass = context;
    if (ring && !land_chosen(pass, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        buffer_list(&pass->chosen, ",", "%llu", (unsigned long long)blocked[i]->ordinal);
        pass->chosen_bytes += blocked[i]->bytes;
        if ((pass->chosen_bytes >= CHUNK_TARGET_BYTES || (ring && i + 1 == count)) && !land_chosen(pass, err))
            return false;
    }
    return true;
}

static bool land_in_turn(struct pass *pass, struct error *err)
{
    pass->blocked_count = 0;
    return sweep(pass, false, false, find_blocked, err) &&
           order_blocked_rows(pass->blocked, pass->blocked_count, choose, pass, err) &&
           land_chosen(pass, err);
}

/* Changing direction lets a chain with no knots to show, such as one of parents, unwind from either end. */
static bool land_first_claimants(struct pass *pass, struct error *err)
{
    for (bool backwards = false;; backwards = !backwards) {
        pass->settled = 0;
        pass->any_stuck = false;
        if (!land_in_turn(pass, err) || !sweep(pass, false, backwards, land_records, err))
            return false;
        if (!pass->settled || !pass->any_stuck)
            return true;
    }
}

static bool begin_trial(struct pass *pass, struct error *err)
{
    pass->before_trial = pass->landing.outcome.counts;
    return db_done(db_script(pass->landing.db, err, "SAVEPOINT feedd_trial"));
}

static bool undo_trial(struct pass *pass, struct error *err)
{
    pass->landing.outcome.counts = pass->before_trial;
    return db_done(db_script(pass->landing.db, err, "ROLLBACK TO feedd_trial; RELEASE feedd_trial"));
}

/* Writes no row, but lets those join the first claimants that need no other to move first. */
static bool admit_records(struct pass *pass, struct text records, struct error *err)
{
    struct landing *landing = &pass->landing;
    CLEANUP(buffer_free) struct buffer ordinals = { 0 };
    landing->stuck.length = 0;
    for (struct text encoded; record_take(&records, &encoded);) {
        list_ordinal(landing->target->mapping, encoded, &ordinals);
        if (!begin_trial(pass, err) || !landing_add(landing, encoded, ROW_UNKNOWN, err) ||
            !landing_flush(landing, err) || !undo_trial(pass, err))
            return false;
    }
    return deferred_admit(landing->db, landing->target->run.number, buffer_string(&ordinals),
                          buffer_string(&landing->stuck), &pass->admitted, err);
}

/*
 * An update in mid-sweep may free a value that an earlier row has just failed to get, and a later row must
 * not take it. Where that may have happened, the sweep is undone, and only values that are free now are given
 * out.
 */
static bool land_later_claimants(struct pass *pass, struct error *err)
{
    pass->settled = pass->admitted = 0;
    pass->any_stuck = false;
    if (!begin_trial(pass, err) || !sweep(pass, true, false, land_records, err))
        return false;
    if (!pass->any_stuck || pass->landing.outcome.counts.updated == pass->before_trial.updated)
        return db_done(db_script(pass->landing.db, err, "RELEASE feedd_trial"));
    pass->settled = 0;
    return undo_trial(pass, err) && sweep(pass, true, false, admit_records, err) &&
           (!pass->admitted || sweep(pass, false, false, land_records, err));
}

bool land_last_pass(const struct target *target, struct db *db, struct landed *landed, struct error *err)
{
    CLEANUP(pass_free) struct pass pass = { .landing = landing_start(target, db, CONFLICTS_STAY_DEFERRED) };
    do {
        if (!land_first_claimants(&pass, err) || !land_later_claimants(&pass, err))
            return false;
    } while (pass.settled);
    pass.landing.conflicts = CONFLICTS_ARE_REJECTED;
    pass.landing.outcome.is_last_try = true;
    if (!sweep(&pass, true, false, land_records, err))
        return false;
    *landed = (struct landed){ .counts = pass.landing.outcome.counts };
    return true;
}

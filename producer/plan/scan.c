#include "producer/plan/scan.h"

#include "common/base/log.h"
#include "common/ledger/run.h"
#include "common/map/lookup.h"
#include "common/map/ownership.h"
#include "common/write/writer.h"

#include <sys/param.h>

enum {
    /* Scanning a row costs about a tenth of sending one and comparing it there. */
    TABLE_ROWS_PER_FEED_ROW = 10,
    SMALL_TABLE_ROWS = 5000,
    BLOCK_BYTES = 4096 * sizeof(struct fingerprint),
};

/*
 * Where needed, a scanned row starts with these flags, and then with the ids of the lookups in its key.
 */
enum {
    FLAG_DIFFERS = 1 /* it must be sent even if its values are the same, as when it has a mark */,
    FLAG_REMOVABLE = 2
};

static void select_value(struct buffer *columns, const struct value_type *type, const char *value)
{
    buffer_list(columns, ", ", "%s%s", value,
                type->can_copy         ? ""
                : type->codec->is_text ? "::text"
                                       : "::numeric");
}

static void select_flags(struct scan *scan, struct buffer *columns)
{
    const struct mapping *mapping = scan->plan->mapping;
    SQL differs = { 0 };
    EACH_MAPPED (mapped, mapping) {
        if (!mapped_is_updated(mapping, mapped))
            continue;
        PIECE test = mapped->restores ? row_is_marked(mapping)
                     : mapped->lookup ? row_is_nameable(mapping, mapped)
                                      : NULL;
        if (test)
            buffer_list(&differs, " OR ", "%s%s", mapped->restores ? "" : "NOT ", test);
    }
    /* Where equal keys may differ in their bytes, only SQL can tell which are missing. The same goes for
     * rows with an earlier constant. */
    scan->lists_removable =
        scan->plan->removes && mapping->key_is_bytes && !scan->plan->missing_rows.has_other_constants;
    scan->has_flags = differs.length || scan->lists_removable;
    PIECE removable = scan->lists_removable ? row_is_removable(mapping, NULL) : string_copy("false");
    if (scan->has_flags)
        buffer_printf(columns, "CASE WHEN %s THEN %d ELSE 0 END + CASE WHEN %s THEN %d ELSE 0 END",
                      differs.length ? buffer_string(&differs) : "false", FLAG_DIFFERS, removable,
                      FLAG_REMOVABLE);
    for (size_t i = 0; i < mapping->key_count && scan->lists_removable; i++) {
        PIECE id = string_format("t.%s", mapping->columns[i].column->sql);
        if (mapping->columns[i].lookup && ++scan->id_count)
            select_value(columns, &mapping->stored[i], id);
    }
}

static char *scan_sql(struct scan *scan)
{
    const struct mapping *mapping = scan->plan->mapping;
    SQL columns = { 0 };
    size_t count = mapping->resource->mode == MODE_INSERT ? mapping->key_count : mapping->column_count;
    select_flags(scan, &columns);
    for (const struct mapped_column *mapped = mapping->columns; mapped < mapping->columns + count; mapped++) {
        PIECE value = mapped->restores ? type_literal(&mapped->input->type, mapped->input->settings->value)
                                       : row_value(mapping, mapped);
        select_value(&columns, &mapped->input->type, value);
    }
    PIECE session = mapping_session_sql(mapping);
    PIECE rows = rows_named(mapping, mapping->column_count);
    PIECE in_reach = row_is_in_reach(mapping);
    return string_format("%s SET LOCAL jit = off; SET LOCAL work_mem = '64MB'; COPY (SELECT %s FROM %s WHERE "
                         "%s) TO STDOUT (FORMAT binary)",
                         session, buffer_string(&columns), rows, in_reach);
}

static bool flush(struct scan *scan, struct error *err)
{
    bool written = spool_append(&scan->fingerprints, buffer_text(&scan->pending), err);
    scan->pending.length = 0;
    return written && (!scan->abandoned || fail(err, ERROR_STOPPED, "abandoned"));
}

static bool note_removable(struct scan *scan, const struct fingerprint *fingerprint, struct text ids,
                           struct text key, struct error *err)
{
    const struct mapping *mapping = scan->plan->mapping;
    scan->stored_key.length = 0;
    for (size_t i = 0; i < mapping->key_count; i++) {
        struct text value = copy_take_value(&key);
        copy_add_value(&scan->stored_key, mapping->columns[i].lookup ? copy_take_value(&ids) : value);
    }
    return spooled_list_add(&scan->removable,
                            (struct text){ (const char *)fingerprint->key, sizeof fingerprint->key },
                            buffer_text(&scan->stored_key), err);
}

static bool take_row(void *context, struct text values, struct error *err)
{
    struct scan *scan = context;
    uint32_t flags = scan->has_flags ? load_u32(copy_take_value(&values).data) : 0;
    struct text ids = values;
    for (size_t i = 0; i < scan->id_count; i++)
        copy_take_value(&values);
    struct text rest = values;
    for (size_t i = 0; i < scan->plan->mapping->key_count; i++)
        copy_take_value(&rest);
    struct fingerprint fingerprint = fingerprint_of(values, values.length - rest.length, scan->plan->seed);
    if (scan->plan->mapping->resource->mode == MODE_INSERT)
        fingerprint.values = 0;
    fingerprint.values ^= flags & FLAG_DIFFERS;
    scan->owned += (flags & FLAG_REMOVABLE) != 0;
    buffer_add(&scan->pending, &fingerprint, sizeof fingerprint);
    return (!(flags & FLAG_REMOVABLE) || note_removable(scan, &fingerprint, ids, values, err)) &&
           (scan->pending.length < BLOCK_BYTES || flush(scan, err));
}

static bool scan_tick(void *context, struct error *err)
{
    struct scan *scan = context;
    return scan->abandoned ? fail(err, ERROR_STOPPED, "abandoned")
                           : waiter_tick(scan->plan->request.retry.waiter, err);
}

static void *run_scan(void *context)
{
    struct scan *scan = context;
    const struct plan_request *request = &scan->plan->request;
    struct error err = { 0 };
    bool settled = true;
    CLEANUP(strings_free) struct strings looked_up = { 0 };
    EACH_MAPPED (mapped, scan->plan->mapping)
        for (size_t i = 0; mapped->lookup && i < mapped->lookup->read.count; i++)
            strings_add_pair(&looked_up, mapped->lookup->table->sql, mapped->lookup->read.items[i]);
    db_set_waiter(request->db, (struct waiter){ scan_tick, scan });
    scan->complete = (request->is_dry_run ||
                      run_table_is_settled(request->db, request->run, &looked_up, &settled, &err)) &&
                     settled && db_copy_out(request->db, scan->sql, take_row, scan, &err) &&
                     flush(scan, &err);
    db_set_waiter(request->db, request->retry.waiter);
    if (!scan->complete && !scan->abandoned)
        log_info("%s: sending every row, without comparing first: %s", request->resource->name,
                 settled ? err.message : "an earlier run may still write the table");
    return NULL;
}

/* Estimates how many stored rows have the key's constants. One supplier's may be few in a large table. */
static int64_t rows_in_reach(const struct plan *plan)
{
    const struct mapping *mapping = plan->mapping;
    bool narrows = false;
    for (size_t i = 0; i < mapping->key_count; i++)
        narrows |= mapping->columns[i].input->settings->value ||
                   mapping->columns[i].input->settings->lookup.match.count;
    if (!narrows || mapping->table->estimated_rows <= SMALL_TABLE_ROWS)
        return mapping->table->estimated_rows;
    PIECE rows = rows_named(mapping, mapping->key_count);
    PIECE in_reach = row_is_in_reach(mapping);
    DB_RESULT result =
        db_script(plan->request.db, &(struct error){ 0 }, "EXPLAIN SELECT FROM %s WHERE %s", rows, in_reach);
    const char *estimate = PQntuples(result) ? strstr(PQgetvalue(result, 0, 0), " rows=") : NULL;
    return estimate ? strtoll(estimate + strlen(" rows="), NULL, 10) : mapping->table->estimated_rows;
}

void scan_consider(struct scan *scan, uint64_t feed_rows)
{
    struct error ignored;
    if (!writer_kind_of(scan->plan->request.resource)->can_compare)
        return;
    /* To find what is missing, the rows must be read anyway. */
    if (!scan->is_estimated)
        scan->table_rows = scan->plan->removes ? 0 : rows_in_reach(scan->plan);
    scan->is_estimated = true;
    if (scan->sql || (int64_t)feed_rows * TABLE_ROWS_PER_FEED_ROW + SMALL_TABLE_ROWS < scan->table_rows)
        return;
    scan->sql = scan_sql(scan);
    scan->running = thread_start(&scan->thread, run_scan, scan, &ignored);
}

void scan_wait(struct scan *scan)
{
    if (scan->running)
        pthread_join(scan->thread, NULL);
    scan->running = false;
}

static void compare(void *context, struct entry *entry, const struct fingerprint *stored)
{
    const struct mapping *mapping = ((struct plan *)context)->mapping;
    if (entry->state != ENTRY_NEW)
        return;
    if (mapping->resource->mode == MODE_INSERT)
        entry->state = stored->values == FLAG_DIFFERS ? ENTRY_UNKNOWN : ENTRY_SKIPPED;
    else
        entry->state = entry->fingerprint.values == stored->values ? ENTRY_UNCHANGED : ENTRY_UNKNOWN;
}

static void change_states(struct index *index, enum entry_state from, enum entry_state to)
{
    for (size_t i = 0; i < index->count; i++)
        if (index->entries[i].state == from)
            index->entries[i].state = to;
}

bool scan_apply(struct scan *scan, struct error *err)
{
    struct plan *plan = scan->plan;
    if (!scan->complete)
        return true;
    change_states(&plan->index, ENTRY_UNKNOWN, ENTRY_NEW);
    for (uint64_t at = 0; at < scan->fingerprints.size; at += BLOCK_BYTES) {
        if (!spool_read(&scan->fingerprints, at, MIN(scan->fingerprints.size - at, BLOCK_BYTES),
                        &scan->pending, err))
            return false;
        index_match(&plan->index, (const void *)scan->pending.data,
                    scan->pending.length / sizeof(struct fingerprint), compare, plan);
    }
    /* A key that was not seen may still be there, under another spelling. */
    if (!plan->mapping->key_is_bytes)
        change_states(&plan->index, ENTRY_NEW, ENTRY_UNKNOWN);
    else if (plan->mapping->resource->mode == MODE_UPDATE)
        change_states(&plan->index, ENTRY_NEW, ENTRY_SKIPPED);
    plan->missing_rows.owned = scan->owned;
    return !scan->lists_removable || missing_rows_find(plan, &scan->removable, err);
}

void scan_free(struct scan *scan)
{
    scan->abandoned = true;
    scan_wait(scan);
    free(scan->sql);
    spool_free(&scan->fingerprints);
    buffer_free(&scan->pending);
    buffer_free(&scan->stored_key);
    spooled_list_free(&scan->removable);
    *scan = (struct scan){ .plan = scan->plan };
}

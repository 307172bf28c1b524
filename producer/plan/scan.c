#include "producer/plan/scan.h"

#include "common/base/log.h"
#include "common/ledger/run.h"

#include <sys/param.h>

enum {
    /* Scanning a row costs about a tenth of sending one and comparing it there. */
    TABLE_ROWS_PER_FEED_ROW = 10,
    SMALL_TABLE_ROWS = 5000,
    BLOCK_BYTES = 4096 * sizeof(struct fingerprint),
};

static char *scan_sql(const struct mapping *mapping)
{
    CLEANUP(buffer_free) struct buffer columns = { 0 };
    size_t count = mapping->resource->mode == MODE_INSERT ? mapping->key_count : mapping->column_count;
    for (const struct mapped_column *mapped = mapping->columns; mapped < mapping->columns + count; mapped++)
        buffer_list(&columns, ", ", "%s%s", mapped->column->sql,
                    mapped->can_copy         ? ""
                    : mapped->codec->is_text ? "::text"
                                             : "::numeric");
    CLEANUP(freep) char *session = mapping_session_sql(mapping);
    return string_format("%s SET LOCAL jit = off; COPY (SELECT %s FROM %s) TO STDOUT (FORMAT binary)",
                         session, buffer_string(&columns), mapping->table->only);
}

static bool flush(struct scan *scan, struct error *err)
{
    bool written = spool_append(&scan->fingerprints, buffer_text(&scan->pending), err);
    scan->pending.length = 0;
    return written && (!scan->abandoned || fail(err, ERROR_STOPPED, "abandoned"));
}

static bool take_row(void *context, struct text values, struct error *err)
{
    struct scan *scan = context;
    struct text rest = values;
    for (size_t i = 0; i < scan->plan->mapping->key_count; i++)
        copy_take_value(&rest);
    struct fingerprint fingerprint = fingerprint_of(values, values.length - rest.length, scan->plan->seed);
    buffer_add(&scan->pending, &fingerprint, sizeof fingerprint);
    return scan->pending.length < BLOCK_BYTES || flush(scan, err);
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
    db_set_waiter(request->db, (struct waiter){ scan_tick, scan });
    scan->complete =
        (!request->run.number || run_table_is_settled(request->db, request->run, &settled, &err)) &&
        settled && db_copy_out(request->db, scan->sql, take_row, scan, &err) && flush(scan, &err);
    db_set_waiter(request->db, request->retry.waiter);
    if (!scan->complete && !scan->abandoned)
        log_info("%s: sending every row, without comparing first: %s", request->resource->name,
                 settled ? err.message : "an earlier run may still write the table");
    return NULL;
}

void scan_consider(struct scan *scan, uint64_t feed_rows)
{
    struct error ignored;
    if (scan->sql || (int64_t)feed_rows * TABLE_ROWS_PER_FEED_ROW + SMALL_TABLE_ROWS <
                         scan->plan->request.table->estimated_rows)
        return;
    scan->sql = scan_sql(scan->plan->mapping);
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
    const struct mapping *mapping = context;
    if (entry->state != ENTRY_NEW)
        return;
    entry->state = mapping->resource->mode == MODE_INSERT        ? ENTRY_SKIPPED
                   : entry->fingerprint.values == stored->values ? ENTRY_UNCHANGED
                                                                 : ENTRY_UNKNOWN;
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
                    scan->pending.length / sizeof(struct fingerprint), compare, plan->mapping);
    }
    /* A key that was not seen may still be there, under another spelling. */
    if (!plan->mapping->key_is_bytes)
        change_states(&plan->index, ENTRY_NEW, ENTRY_UNKNOWN);
    else if (plan->mapping->resource->mode == MODE_UPDATE)
        change_states(&plan->index, ENTRY_NEW, ENTRY_SKIPPED);
    return true;
}

void scan_free(struct scan *scan)
{
    scan->abandoned = true;
    scan_wait(scan);
    free(scan->sql);
    spool_free(&scan->fingerprints);
    buffer_free(&scan->pending);
    *scan = (struct scan){ .plan = scan->plan };
}

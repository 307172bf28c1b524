#include "producer/plan/read.h"

#include "common/base/log.h"
#include "common/ledger/past.h"
#include "common/ledger/rejects.h"
#include "common/map/conventions.h"
#include "common/map/intake.h"
#include "common/write/postgres/history_table.h"
#include "common/write/removal/check.h"

enum { BLOCK_BYTES = 256 << 10, PROGRESS_EVERY_MS = 100 };

struct spooling {
    struct plan *plan;
    struct scan *scan;
    struct handoff *handoff;
    bool point_is_usual;
    /* The parsing thread's. */
    struct buffer block, left_out;
    uint64_t seen, taken;
    int64_t shown_ms;
};

static bool convert_block(void *context, size_t worker, struct text block, struct error *err)
{
    (void)worker;
    struct spooling *spooling = context;
    struct plan *plan = spooling->plan;
    for (struct text rest = block, encoded; record_take(&rest, &encoded);) {
        struct entry *entry = APPEND(plan->index.entries, plan->index.count);
        entry->offset = plan->records.size + (uint64_t)(encoded.data - block.data);
        plan_judge(plan, entry, encoded);
    }
    conventions_assume(plan->converter, spooling->point_is_usual);
    return spool_append(&plan->records, block, err);
}

static struct past past_of(const struct plan *plan)
{
    const struct plan_request *request = &plan->request;
    return (struct past){ request->db, request->resource, request->table->sql, request->run.number,
                          request->is_dry_run };
}

/* JSON and XML have no header, so a field that no record has may only mean that no record has a value for it.
 */
static bool find_emptied(const struct plan *plan, const struct feed_header *header, struct strings *columns,
                         struct error *err)
{
    const struct columns *configured = &plan->request.resource->columns;
    bool has_optional = false;
    for (size_t i = 0; i < configured->count; i++)
        has_optional |= configured->items[i].optional;
    return !has_optional || !plan->is_whole || !feed_has_structure(header) ||
           past_filled_columns(past_of(plan), columns, err);
}

static bool check_constants(struct plan *plan, struct error *err)
{
    CLEANUP(constants_free) struct constants earlier = { 0 };
    bool found =
        !plan->removes || removals_find_constants(past_of(plan), plan->resolution.mapping, &earlier, err);
    plan->missing_rows.has_other_constants = earlier.values.count;
    return found;
}

static bool map_header(struct plan *plan, const struct feed_header *header, struct error *err)
{
    const struct plan_request *request = &plan->request;
    plan->is_whole = !request->is_partial && !header->corrects_run;
    plan->removes = plan->is_whole && missing_removes(&request->resource->missing);
    CLEANUP(resource_freep)
    struct resource *corrected =
        header->corrects_run ? rejects_settings(request->db, header->corrects_run, request->table->sql, err)
                             : NULL;
    if ((header->corrects_run && !corrected) || !find_emptied(plan, header, &plan->resolution.emptied, err) ||
        !resolve(request->db, request->resource, request->table, header, &plan->resolution, err))
        return false;
    if (corrected)
        conventions_adopt(plan->resolution.converter, corrected);
    return removals_check(request->db, plan->resolution.mapping, err) && check_constants(plan, err) &&
           history_prepare(request->db, plan->resolution.mapping, !request->is_dry_run, err);
}

static bool start_over(void *context, const struct feed_header *header, struct error *err)
{
    struct spooling *spooling = context;
    struct plan *plan = spooling->plan;
    /* A reader that has found more names starts over. */
    if (!handoff_drain(spooling->handoff, err))
        return false;
    scan_free(spooling->scan);
    plan_free(plan);
    spooling->block.length = spooling->seen = spooling->taken = 0;
    struct retry retry = plan->request.retry;
    while (!map_header(plan, header, err)) {
        resolution_free(&plan->resolution);
        if (!retry_after(&retry, err))
            return false;
    }
    plan->mapping = plan->resolution.mapping;
    plan->converter = plan->resolution.converter;
    spooling->point_is_usual = header->point_is_usual;
    return true;
}

static bool hand_over(struct spooling *spooling, struct error *err)
{
    if (spooling->taken > INDEX_MOST_ENTRIES)
        return fail(err, ERROR_FAILED, "the feed has more than %d rows; split it", INDEX_MOST_ENTRIES);
    if (spooling->taken)
        scan_consider(spooling->scan, spooling->taken);
    if (clock_ms() - spooling->shown_ms >= PROGRESS_EVERY_MS) {
        CLEANUP(freep)
        char *line = string_format("%s: %llu rows read", spooling->plan->request.resource->name,
                                   (unsigned long long)spooling->taken);
        log_progress(line);
        spooling->shown_ms = clock_ms();
    }
    return !spooling->block.length || handoff_give(spooling->handoff, &spooling->block, err);
}

static bool leave_out(struct spooling *spooling, const struct record *record, struct error *err)
{
    struct plan *plan = spooling->plan;
    plan->left_out++;
    if (!plan->removes)
        return true;
    /* The row is not sent, so nothing shows what the trigger would make of its key. */
    plan->missing_rows.has_open_keys |= plan->mapping->key_trigger != NULL;
    spooling->left_out.length = 0;
    record_encode(record, plan->mapping->fields.count, &spooling->left_out);
    return spooled_list_add(&plan->missing_rows.left_out, buffer_text(&spooling->left_out), text_of(NULL),
                            err);
}

static enum feed_next take_record(void *context, struct record *record, bool is_kept, struct error *err)
{
    struct spooling *spooling = context;
    struct plan *plan = spooling->plan;
    if (spooling->seen++ < plan->request.offset)
        return FEED_MORE;
    if (is_kept) {
        record->ordinal = spooling->taken++;
        record_encode(record, plan->mapping->fields.count, &spooling->block);
    } else if (!leave_out(spooling, record, err)) {
        return FEED_FAILED;
    }
    if (spooling->block.length >= BLOCK_BYTES && !hand_over(spooling, err))
        return FEED_FAILED;
    return spooling->seen - plan->request.offset == plan->request.limit ? FEED_ENOUGH : FEED_MORE;
}

static bool finish(void *context, struct error *err)
{
    struct spooling *spooling = context;
    return hand_over(spooling, err) && handoff_drain(spooling->handoff, err);
}

bool plan_read_feed(struct plan *plan, struct scan *scan, bool *point_is_usual, struct error *err)
{
    const struct plan_request *request = &plan->request;
    struct spooling spooling = { plan, scan, .shown_ms = clock_ms() };
    spooling.handoff = handoff_new(1, convert_block, &spooling, request->retry.waiter);
    bool whole =
        intake_read(&(struct intake){ request->resource, request->table, request->feed, request->retry.waiter,
                                      &plan->resolution, &spooling, start_over, take_record, finish },
                    err);
    handoff_free(spooling.handoff);
    buffer_free(&spooling.block);
    buffer_free(&spooling.left_out);
    *point_is_usual = spooling.point_is_usual;
    return whole;
}

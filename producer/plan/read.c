#include "producer/plan/read.h"

#include "common/base/log.h"
#include "common/ledger/past.h"
#include "common/ledger/rejects.h"
#include "common/map/each/each.h"
#include "common/map/intake.h"
#include "common/write/postgres/history.h"
#include "common/write/removal/check.h"

enum { BATCH_BYTES = 256 << 10, PROGRESS_EVERY_MS = 100 };

struct intake {
    struct plan *plan;
    struct scan *scan;
    struct handoff *handoff;
    bool point_is_usual;
    /* The parsing thread's. */
    struct strings named, expected;
    struct buffer batch, left_out;
    struct sieve sieve;
    uint64_t seen, taken;
    int64_t shown_ms;
    /* The converting thread's. */
    struct buffer values;
};

static bool convert_batch(void *context, size_t worker, struct text batch, struct error *err)
{
    (void)worker;
    struct intake *intake = context;
    struct plan *plan = intake->plan;
    for (struct text rest = batch, encoded; record_take(&rest, &encoded);) {
        struct entry *entry = APPEND(plan->index.entries, plan->index.count);
        entry->offset = plan->records.size + (uint64_t)(encoded.data - batch.data);
        plan_judge(plan, entry, encoded, &intake->values);
    }
    mapping_lean(plan->mapping, intake->point_is_usual);
    return spool_append(&plan->records, batch, err);
}

static bool expects(void *context, const char *name)
{
    CLEANUP(freep) char *folded = name_fold(name);
    return *folded && strings_has(&((struct intake *)context)->expected, folded);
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
        mapping_adopt(plan->resolution.mapping, corrected);
    return removals_check(request->db, plan->resolution.mapping, err) && check_constants(plan, err) &&
           history_prepare(request->db, plan->resolution.mapping, !request->is_dry_run, err);
}

static bool start_over(void *context, const struct feed_header *header, struct error *err)
{
    struct intake *intake = context;
    struct plan *plan = intake->plan;
    /* A reader that has found more names starts over. */
    if (!handoff_drain(intake->handoff, err))
        return false;
    scan_free(intake->scan);
    sieve_close(&intake->sieve);
    plan_free(plan);
    intake->batch.length = intake->seen = intake->taken = 0;
    struct retry retry = plan->request.retry;
    while (!map_header(plan, header, err)) {
        resolution_free(&plan->resolution);
        if (!retry_after(&retry, err))
            return false;
    }
    plan->mapping = plan->resolution.mapping;

    intake->point_is_usual = header->point_is_usual;
    return sieve_open(&intake->sieve, plan->request.resource, &plan->resolution, header, err);
}

static bool take_header(void *context, const struct feed_header *header, struct error *err)
{
    if (!header->has_no_records)
        return start_over(context, header, err);
    const struct plan_request *request = &((struct intake *)context)->plan->request;
    CLEANUP(strings_free) struct strings names = { 0 };
    if (!resolve_ideal_names(request->resource, request->table, &names, err))
        return false;
    CLEANUP(freep) enum feed_shape *shapes = allocate(names.count, sizeof *shapes);
    return start_over(context,
                      &(struct feed_header){ (const char *const *)names.items, names.count, .shapes = shapes,
                                             .format = header->format },
                      err);
}

static bool hand_over(struct intake *intake, struct error *err)
{
    if (intake->taken > INDEX_MOST_ENTRIES)
        return fail(err, ERROR_FAILED, "the feed has more than %d rows; split it", INDEX_MOST_ENTRIES);
    if (intake->taken)
        scan_consider(intake->scan, intake->taken);
    if (clock_ms() - intake->shown_ms >= PROGRESS_EVERY_MS) {
        CLEANUP(freep)
        char *line = string_format("%s: %llu rows read", intake->plan->request.resource->name,
                                   (unsigned long long)intake->taken);
        log_progress(line);
        intake->shown_ms = clock_ms();
    }
    return !intake->batch.length || handoff_give(intake->handoff, &intake->batch, err);
}

static bool leave_out(struct intake *intake, const struct record *record, struct error *err)
{
    struct plan *plan = intake->plan;
    plan->left_out++;
    if (!plan->removes)
        return true;
    /* The row is not sent, so nothing shows what the trigger would make of its key. */
    plan->missing_rows.has_open_keys |= plan->mapping->key_trigger != NULL;
    intake->left_out.length = 0;
    record_encode(record, plan->mapping->fields.count, &intake->left_out);
    return spooled_list_add(&plan->missing_rows.left_out, buffer_text(&intake->left_out), text_of(NULL), err);
}

static enum feed_next take_record(void *context, const struct feed_record *read, struct error *err)
{
    struct intake *intake = context;
    struct plan *plan = intake->plan;
    struct record record;
    bool kept = sieve_pass(&intake->sieve, read, &record);
    if (intake->seen++ < plan->request.offset)
        return FEED_MORE;
    if (kept) {
        record.ordinal = intake->taken++;
        record_encode(&record, plan->mapping->fields.count, &intake->batch);
    } else if (!leave_out(intake, &record, err)) {
        return FEED_FAILED;
    }
    if (intake->batch.length >= BATCH_BYTES && !hand_over(intake, err))
        return FEED_FAILED;
    return intake->seen - plan->request.offset == plan->request.limit ? FEED_ENOUGH : FEED_MORE;
}

bool intake_feed(struct plan *plan, struct scan *scan, bool *point_is_usual, struct error *err)
{
    struct waiter waiter = plan->request.retry.waiter;
    struct intake intake = { plan, scan, .shown_ms = clock_ms() };
    intake.handoff = handoff_new(1, convert_batch, &intake, waiter);
    resolve_expected(plan->request.resource, plan->request.table, &intake.named, &intake.expected);
    struct feed_sink sink = { &intake, expects, &intake.named, take_header, take_record, waiter };
    bool whole = each_read(plan->request.resource, plan->request.feed, &sink, err) &&
                 hand_over(&intake, err) && handoff_drain(intake.handoff, err);
    handoff_free(intake.handoff);
    buffer_free(&intake.batch);
    buffer_free(&intake.left_out);
    buffer_free(&intake.values);
    if (whole && plan->mapping)
        sieve_testify(&intake.sieve);
    sieve_close(&intake.sieve);
    strings_free(&intake.named);
    strings_free(&intake.expected);
    *point_is_usual = intake.point_is_usual;
    return whole;
}

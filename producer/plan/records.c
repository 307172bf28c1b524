/* The plan's spooled records: going through them, and converting them. */
#include "producer/plan/plan.h"

#include <assert.h>
#include <sys/param.h>

enum { WINDOW_BYTES = 256 << 10, LARGEST_GAP_BYTES = 8 << 10 };

static uint64_t end_of(const struct plan *plan, size_t ordinal)
{
    return ordinal + 1 < plan->index.count ? plan->index.entries[ordinal + 1].offset : plan->records.size;
}

bool plan_read(const struct plan *plan, size_t ordinal, struct buffer *out, struct error *err)
{
    uint64_t start = plan->index.entries[ordinal].offset;
    return spool_read(&plan->records, start, end_of(plan, ordinal) - start, out, err);
}

/* Where a read from `first` on should end, to take in the wanted records that lie close together. */
static uint64_t window_end(const struct plan *plan, unsigned states, size_t first)
{
    const struct entry *entries = plan->index.entries;
    uint64_t end = end_of(plan, first);
    for (size_t i = first + 1; i < plan->index.count && entries[i].offset - end < LARGEST_GAP_BYTES &&
                               end_of(plan, i) - entries[first].offset <= WINDOW_BYTES;
         i++)
        if (states & STATE(entries[i].state))
            end = end_of(plan, i);
    return end;
}

bool plan_each(struct plan *plan, unsigned states, plan_visit *visit, void *context, struct error *err)
{
    CLEANUP(buffer_free) struct buffer window = { 0 };
    uint64_t start = 0;
    for (size_t i = 0; i < plan->index.count; i++) {
        struct entry *entry = &plan->index.entries[i];
        if (!(states & STATE(entry->state)))
            continue;
        if (end_of(plan, i) > start + window.length) {
            start = entry->offset;
            if (!waiter_tick(plan->request.retry.waiter, err) ||
                !spool_read(&plan->records, start, window_end(plan, states, i) - start, &window, err))
                return false;
        }
        if (!visit(context, entry,
                   (struct text){ window.data + (entry->offset - start), end_of(plan, i) - entry->offset },
                   err))
            return false;
    }
    return true;
}

static void decode(struct plan *plan, struct text encoded, struct record *record)
{
    bool decoded = converter_decode(plan->converter, encoded, record);
    assert(decoded);
    (void)decoded;
    plan->values.length = 0;
}

struct converted plan_convert(struct plan *plan, struct text encoded, struct record *record,
                              struct fault *fault)
{
    decode(plan, encoded, record);
    return converter_convert(plan->converter, record, &plan->values, fault);
}

struct converted plan_convert_key(struct plan *plan, struct text encoded)
{
    struct record record;
    decode(plan, encoded, &record);
    return converter_convert_key(plan->converter, record, &plan->values);
}

void plan_judge(struct plan *plan, struct entry *entry, struct text encoded)
{
    struct record record;
    struct converted row = plan_convert(plan, encoded, &record, NULL);
    entry->has_key = row.key_valid && plan->mapping->key_count;
    entry->is_broken = record.problem.data != NULL;
    entry->fingerprint = fingerprint_of(buffer_text(&plan->values), row.key_length, plan->seed);
    entry->state = row.valid                                     ? ENTRY_UNKNOWN
                   : row.ambiguous && entry->state != ENTRY_OPEN ? ENTRY_OPEN
                                                                 : ENTRY_REJECTED;
}

#include "producer/plan/merge.h"

enum { FLUSH_BYTES = 256 << 10 };

struct merging {
    struct plan *plan;
    struct spool merged;
    uint64_t *offsets;
    struct buffer pending, earlier;
    struct buffer *borrowed; /* for each field */
    struct text *fields, *earlier_fields;
};

static void merging_free(struct merging *merging)
{
    for (size_t i = 0; i < merging->plan->mapping->fields.count; i++)
        buffer_free(&merging->borrowed[i]);
    free(merging->borrowed);
    free(merging->fields);
    free(merging->earlier_fields);
    free(merging->offsets);
    buffer_free(&merging->pending);
    buffer_free(&merging->earlier);
    spool_free(&merging->merged);
}

static bool is_kept(const struct mapped_column *mapped, const struct text *fields)
{
    return mapped->input->empty == EMPTY_IS_KEPT && mapped->input->field != NOT_FOUND &&
           !(mapped->input->type.codec->is_text ? fields[mapped->input->field]
                                                : text_trim(fields[mapped->input->field]))
                .length;
}

static bool fill_from(struct merging *merging, size_t place, size_t *bytes, struct error *err)
{
    struct plan *plan = merging->plan;
    const struct mapping *mapping = plan->mapping;
    struct record earlier = { .fields = merging->earlier_fields };
    if (!plan_read(plan, place, &merging->earlier, err) ||
        !record_decode(buffer_text(&merging->earlier), mapping->fields.count, &earlier))
        return false;
    if (earlier.problem.data)
        return true;
    EACH_MAPPED (mapped, mapping) {
        if (!is_kept(mapped, merging->fields) || *bytes > FEED_MAX_RECORD_BYTES)
            continue;
        struct buffer *borrowed = &merging->borrowed[mapped->input->field];
        buffer_free(borrowed);
        buffer_add_text(borrowed, earlier.fields[mapped->input->field]);
        merging->fields[mapped->input->field] = buffer_text(borrowed);
        *bytes += borrowed->length;
    }
    return true;
}

static bool add_merged(struct merging *merging, size_t place, struct text encoded, struct error *err)
{
    struct plan *plan = merging->plan;
    size_t field_count = plan->mapping->fields.count, bytes = encoded.length, start = merging->pending.length;
    struct record record = { .fields = merging->fields };
    if (!record_decode(encoded, field_count, &record))
        return fail(err, ERROR_FAILED, "the spool file is damaged; check the disk of TMPDIR");
    for (uint32_t link = plan->index.previous[place]; link && !record.problem.data;
         link = plan->index.previous[link - 1])
        if (!fill_from(merging, link - 1, &bytes, err))
            return false;
    if (bytes > FEED_MAX_RECORD_BYTES && bytes > encoded.length)
        record.problem = text_of("with the earlier rows for its key, the row is longer than the limit");
    record_encode(&record, field_count, &merging->pending);
    plan->index.entries[place].state = ENTRY_OPEN;
    plan_judge(plan, &plan->index.entries[place],
               (struct text){ merging->pending.data + start, merging->pending.length - start });
    return true;
}

static bool flush(struct merging *merging, struct error *err)
{
    bool written = spool_append(&merging->merged, buffer_text(&merging->pending), err);
    merging->pending.length = 0;
    return written;
}

static bool copy_record(void *context, struct entry *entry, struct text encoded, struct error *err)
{
    struct merging *merging = context;
    const struct index *index = &merging->plan->index;
    size_t place = (size_t)(entry - index->entries);
    merging->offsets[place] = merging->merged.size + merging->pending.length;
    if (entry->state == ENTRY_SUPERSEDED || !index->previous[place])
        buffer_add_text(&merging->pending, encoded);
    else if (!add_merged(merging, place, encoded, err))
        return false;
    return merging->pending.length < FLUSH_BYTES || flush(merging, err);
}

bool merge_repeats(struct plan *plan, struct error *err)
{
    struct index *index = &plan->index;
    size_t fields = plan->mapping->fields.count;
    if (!index->previous || plan->request.resource->empty != EMPTY_KEEP)
        return true;
    CLEANUP(merging_free)
    struct merging merging = {
        plan,
        .offsets = allocate(index->count, sizeof(uint64_t)),
        .borrowed = allocate(fields, sizeof(struct buffer)),
        .fields = allocate(fields, sizeof(struct text)),
        .earlier_fields = allocate(fields, sizeof(struct text)),
    };
    if (!plan_each(plan, ~0U, copy_record, &merging, err) || !flush(&merging, err))
        return false;
    for (size_t i = 0; i < index->count; i++)
        index->entries[i].offset = merging.offsets[i];
    struct spool unmerged = plan->records;
    plan->records = merging.merged;
    merging.merged = unmerged;
    return true;
}

#include "producer/deliver/key_ranges.h"

#include "common/write/writer.h"

#include <sys/param.h>

enum {
    ROWS_PER_RANGE = 1 << 16, /* so that the buffers of a large feed take 16 bytes for each row */
    FEWEST_RANGES = 12,
    MOST_RANGES = 128,
    FEWEST_ROWS = 1 << 15,
    SAMPLES_PER_RANGE = 32,
    KEY_BYTES = 32,
};

/* The start of a key, in the order of its bytes, which is near enough to any collation's. */
struct place {
    char key[KEY_BYTES];
    uint32_t offset, length; /* of its record in the range's buffer */
};

struct key_range {
    struct buffer records, places;
    struct place first;
};

struct key_ranges {
    struct plan *plan;
    key_ranges_take *take;
    void *context;
    struct key_range all[MOST_RANGES];
    size_t count;
    enum entry_state state;
    bool deals_in_turn; /* the file is in key order already, so rows go to the ranges one by one instead */
    size_t dealt;
};

static int by_key(const void *one, const void *other)
{
    return memcmp(one, other, KEY_BYTES);
}

static struct place place_of(struct key_ranges *key_ranges, struct text record)
{
    struct place place = { .length = (uint32_t)record.length };
    plan_convert_key(key_ranges->plan, record);
    struct text values = buffer_text(&key_ranges->plan->values);
    for (size_t used = 0; values.length && used < KEY_BYTES;) {
        struct text value = copy_take_value(&values);
        size_t length = MIN(value.length, KEY_BYTES - used);
        if (length)
            memcpy(place.key + used, value.data, length);
        used += length;
    }
    return place;
}

/* Chooses each range's first key from a sample, so that the ranges get about as many rows each. */
static bool draw_borders(struct key_ranges *key_ranges, struct error *err)
{
    const struct index *index = &key_ranges->plan->index;
    size_t wanted = key_ranges->count * SAMPLES_PER_RANGE, count = 0, descents = 0;
    CLEANUP(freep) struct place *samples = allocate(wanted, sizeof *samples);
    CLEANUP(buffer_free) struct buffer record = { 0 };
    for (size_t at = 0; at < index->count && count < wanted; at++) {
        if (index->entries[at].state != key_ranges->state || at < count * (index->count / wanted))
            continue;
        if (!plan_read(key_ranges->plan, at, &record, err))
            return false;
        samples[count] = place_of(key_ranges, buffer_text(&record));
        descents += count && by_key(&samples[count - 1], &samples[count]) > 0;
        count++;
    }
    qsort(samples, count, sizeof *samples, by_key);
    for (size_t i = 1; i < key_ranges->count; i++)
        key_ranges->all[i].first = samples[i * count / key_ranges->count];
    key_ranges->deals_in_turn = descents <= count / SAMPLES_PER_RANGE;
    return true;
}

bool key_ranges_open(struct key_ranges **key_ranges, struct plan *plan, enum entry_state state,
                     key_ranges_take *take, void *context, struct error *err)
{
    size_t rows = 0;
    for (size_t i = 0; i < plan->index.count; i++)
        rows += plan->index.entries[i].state == state;
    const struct table *table = plan->mapping->table;
    if (rows < FEWEST_ROWS || writer_kind_of(plan->request.resource)->needs_order ||
        plan->request.is_dry_run || table->refers_to_itself || table->has_before_trigger)
        return true;
    CLEANUP(key_ranges_freep) struct key_ranges *opened = allocate(1, sizeof *opened);
    *opened = (struct key_ranges){ plan, take, context,
                                   .count = MIN(MAX(rows / ROWS_PER_RANGE, FEWEST_RANGES), MOST_RANGES),
                                   .state = state };
    if (!draw_borders(opened, err))
        return false;
    *key_ranges = opened->deals_in_turn && state == ENTRY_NEW ? NULL : TAKE(opened);
    return true;
}

static bool empty_range(struct key_ranges *key_ranges, struct key_range *key_range, struct error *err)
{
    struct place *places = (struct place *)key_range->places.data;
    size_t count = key_range->places.length / sizeof *places;
    if (!count)
        return true;
    if (!key_ranges->deals_in_turn)
        qsort(places, count, sizeof *places, by_key);
    CLEANUP(freep) struct text *records = allocate(count, sizeof *records);
    for (size_t i = 0; i < count; i++)
        records[i] = (struct text){ key_range->records.data + places[i].offset, places[i].length };
    bool taken = key_ranges->take(key_ranges->context, records, count, err);
    key_range->records.length = key_range->places.length = 0;
    if (key_range->records.capacity > 2UL * CHUNK_TARGET_BYTES)
        buffer_free(&key_range->records);
    return taken;
}

bool key_ranges_add(struct key_ranges *key_ranges, struct text record, struct error *err)
{
    struct place place = key_ranges->deals_in_turn ? (struct place){ .length = (uint32_t)record.length }
                                                   : place_of(key_ranges, record);
    struct key_range *key_range =
        &key_ranges->all[key_ranges->deals_in_turn ? key_ranges->dealt++ % key_ranges->count : 0];
    for (size_t left = key_ranges->deals_in_turn ? 0 : key_ranges->count; left > 1; left -= left / 2)
        key_range += by_key(&key_range[left / 2].first, &place) <= 0 ? left / 2 : 0;
    size_t rows = key_range->places.length / sizeof place;
    if (plan_chunk_is_full(key_ranges->plan, rows, key_range->records.length + rows + record.length) &&
        !empty_range(key_ranges, key_range, err))
        return false;
    place.offset = (uint32_t)key_range->records.length;
    buffer_add(&key_range->places, &place, sizeof place);
    buffer_add_text(&key_range->records, record);
    return true;
}

bool key_ranges_flush(struct key_ranges *key_ranges, struct error *err)
{
    for (size_t i = 0; i < key_ranges->count; i++)
        if (!empty_range(key_ranges, &key_ranges->all[i], err))
            return false;
    return true;
}

void key_ranges_free(struct key_ranges *key_ranges)
{
    for (size_t i = 0; i < MOST_RANGES; i++) {
        buffer_free(&key_ranges->all[i].records);
        buffer_free(&key_ranges->all[i].places);
    }
    free(key_ranges);
}
